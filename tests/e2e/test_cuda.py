"""The CUDA hook, against a simulated driver and CUPTI. None of this has a GPU."""

import json
import subprocess
import sys

import pytest
from cuda_hosts import VERSIONS, compile_with, simulation, wheels
from harness import OPLINE, ROOT, opline, refused, report, row_named
from hosts import LENIENT, alone, record, unsanitized_only

pytestmark = [pytest.mark.asan, pytest.mark.tsan]


def play(file, scene, fault="", cupti=None, hooks="cuda", version=13, **more):
    """The report, having checked that the program was not harmed."""
    folder = simulation(version)
    command = folder / "known_kernels", scene
    env = {"LD_LIBRARY_PATH": str(cupti or folder / "cupti"), "SIMULATED_FAULT": fault, **more}
    env.setdefault("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0")
    printed = record(file, *command, flags=("--hooks", hooks), env=env).stdout
    assert printed == alone(*command, env=env).stdout and printed.endswith("done\n")
    return report(file)


def has_warning(result, part):
    return any(part in warning for warning in result["warnings"])


def assert_right_times(result, runs):
    assert result["runs"]["count"] == runs
    assert row_named(result, "short")["device_ns"] == runs * 1_000_000
    assert row_named(result, "long")["device_ns"] == runs * 5_000_000


@unsanitized_only
@pytest.mark.parametrize("version", VERSIONS)
def test_the_layout_is_that_of_cuptis_headers(version):
    compile_with(version, "layout.cc", "-fsyntax-only")


@pytest.mark.parametrize("version", VERSIONS)
def test_the_checks_for_a_gpu_pass_on_the_simulation(version):
    folder = simulation(version)
    check = ROOT / "tests/gpu/check.py", OPLINE, folder / "known_kernels", "--no-pytorch"
    result = alone(sys.executable, *check, env={"LD_LIBRARY_PATH": str(folder / "cupti")})
    assert (result.returncode, result.stdout.count("passed:")) == (0, 5), result.stdout


def test_kernels_have_their_sizes_and_a_roof(file):
    result = play(file, "layers")
    assert_right_times(result, 10)
    assert not has_warning(result, "launch only")
    kernel = row_named(report(file, "--by", "kernel"), "long/spin")
    assert kernel["launches"] == [
        {"global_size": [64, 1, 1], "local_size": [32, 1, 1], "queue": "stream 1", "calls": 20}
    ]
    peak = 100 * 1.5e9 * 2048
    assert result["nominal_gpu_roof"] == {
        "name": "Simulated GPU",
        "float32_flops_per_second": peak / 16,
        "float16_flops_per_second": peak,
        "bytes_per_second": 2e12,
    }
    short = row_named(result, "short")
    assert (short["bound"], short["headroom_ns"]) == ("compute", pytest.approx(1e6 - 2e18 / peak))
    assert sum(result["device_use"].values()) == pytest.approx(
        result["accounting"]["wall_ns"], rel=0.005
    )
    assert "nominal, Simulated GPU" in opline("report", file).stdout


@pytest.mark.parametrize("scene", ["graph", "engine in a graph"])
def test_a_replay_survives_conversion_and_export(file, tmp_path, scene):
    result = play(file, scene)
    assert result["models"][0]["phases"] == ["graph replay"]
    opline("export", file, "--to", "opline", "-o", tmp_path / "copy.opline")
    copy = report(tmp_path / "copy.opline")
    assert all(copy[key] == result[key] for key in ("rows", "runs", "device_use", "accounting"))
    events = json.loads(opline("export", file, "--to", "chrome", "-o", "-").stdout)["traceEvents"]
    assert sum(one.get("name", "").startswith("spin") and one["ph"] == "X" for one in events) == 30


@pytest.mark.parametrize(
    ("scene", "finding", "layer"),
    [("synchronizing", "device-sync", "item"), ("transfers", "device-copies", "read")],
)
def test_a_finding_names_the_cause_of_idle_time(file, scene, finding, layer):
    (found,) = [one for one in play(file, scene)["findings"] if one["id"] == finding]
    assert found["layers"][0]["name"] == layer


@pytest.mark.parametrize("scene", ["layers", "graph"])
@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ("cut off", "1 buffer cut off"),
        ("dropped", "1 record dropped"),
        ("zero times", "1 record without times"),
    ],
)
def test_a_run_that_lost_a_record_is_left_out(file, scene, fault, warning):
    result = play(file, scene, fault)
    assert has_warning(result, warning) and has_warning(result, "left out for missing kernels")
    # Of replays, all that were on their way may have to go.
    runs = result["runs"]["count"] if scene == "graph" else 9
    assert not result["complete"] and runs < 10
    if runs > 0:
        assert_right_times(result, runs)


def test_an_unknown_record_costs_nothing_else(file):
    result = play(file, "layers", "unknown kind")
    assert has_warning(result, "1 record of an unknown kind") and result["complete"]
    assert_right_times(result, 10)


def test_the_program_does_not_wait_for_its_last_kernel(file):
    result = play(file, "unfinished")
    assert has_warning(result, "1 run left out for missing kernels")
    assert_right_times(result, 10)


def test_runs_that_are_launched_ahead_have_their_own_latency(file):
    result = play(file, "back to back")
    assert_right_times(result, 10)
    # One that was queued behind another takes just as long as its kernels.
    assert result["runs"]["wall"]["min_ns"] == pytest.approx(6e6, rel=0.005)
    assert [model["name"] for model in result["models"]] == ["known"]


def test_a_gate_does_not_pass_for_want_of_kernels(file, tmp_path):
    timed, launched = tmp_path / "timed.opline", tmp_path / "launched.opline"
    play(timed, "layers"), play(launched, "layers", hooks="all")
    assert "its kernels timed" in refused("diff", timed, launched, "--fail-on", "5%")
    env = {"LD_LIBRARY_PATH": str(simulation(13) / "cupti")}
    record(file, simulation(13) / "known_kernels", "killed", flags=("--hooks", "cuda"), env=env)
    assert report(file)["runs"]["count"] == 0
    opline("diff", timed, file, "--fail-on", "5%", status=2)


def test_it_gives_way_to_another_tool(file):
    result = play(file, "other tool later")
    assert has_warning(result, "only for a while") and has_warning(result, "11 runs left out")
    assert_right_times(result, 10)
    result = play(file, "other tool first")
    assert has_warning(result, "uses CUPTI itself") and has_warning(result, "launch only")
    assert (result["runs"]["count"], result["accounting"]["device_ns"]) == (10, None)


@pytest.mark.parametrize("cupti", ["missing", "later version", *VERSIONS])
def test_without_a_working_cupti_the_hosts_times_remain(file, tmp_path, cupti):
    """The last two are the real library, which finds no driver."""
    if cupti in VERSIONS:
        (real,) = wheels(cupti).glob("nvidia/*/lib/libcupti.so.*")
        result, cause = (
            play(file, "layers", cupti=real.parent, version=cupti),
            "CUPTI does not work here",
        )
    elif cupti == "missing":
        # The machine may have a CUPTI of its own, but not for this runtime.
        runtime = tmp_path / "libcudart.so.99"
        subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", runtime], check=True)
        result, cause = play(file, "layers", LD_PRELOAD=str(runtime)), "libcupti was not found"
    else:
        result, cause = play(file, "layers", cupti), "this is version 140000"
    assert has_warning(result, cause) and has_warning(result, "launch only")
    assert (result["runs"]["count"], result["accounting"]["device_ns"]) == (10, None)


def test_it_is_on_only_when_named(file):
    assert play(file, "layers", hooks="all")["accounting"]["device_ns"] is None
    taken = {"CUDA_INJECTION64_PATH": "/theirs.so", **LENIENT}
    command = "--hooks", "cuda", "-o", file, "--", "sh", "-c", "echo $CUDA_INJECTION64_PATH"
    result = opline("record", *command, env=taken)
    assert result.stdout == "/theirs.so\n" and "names another tool" in result.stderr
