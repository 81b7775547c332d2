"""`opline record` around programs that use the SDK, and around those that do not."""

import signal
import subprocess

import pytest
from harness import (
    BUILD,
    OPLINE,
    SANITIZED,
    SCENARIOS,
    members,
    opline,
    refused,
    report,
    row_named,
)

pytestmark = pytest.mark.asan


def record(file, scenario, *options, **settings):
    opline("record", "-o", file, "--", SCENARIOS, scenario, **settings)
    return report(file, "--warmup", 0, *options)


def test_described_layers_become_rows(file):
    result = record(file, "plain")
    row = row_named(result, "block/conv")
    assert (row["id"], row["calls"], members(row)) == ("0:7", 5, ["block/conv", "block/relu"])
    assert row["layers"][0]["attributes"] == {"stride": "2"}
    assert row["layers"][0]["outputs"][0]["shape"] == [1, None, 8]
    assert row_named(result, "reorder for block/conv")["serves"] == "0:7"
    assert row_named(result, "loose")["kind"] == "unmapped"
    assert (result["source"]["runtime"], result["warnings"]) == ("toy", [])


def test_sigkill_loses_nothing_that_finished(file):
    result = record(file, "killed", status=128 + signal.SIGKILL)
    assert not result["complete"] and row_named(result, "block/conv")["calls"] == 100
    assert "inside step 'conv_relu' (layer 'block/conv', Conv, index 7)" in result["warnings"][0]


def test_drops_are_counted_and_their_runs_left_out(file):
    result = record(file, "flood", env={"OPLINE_RING_EVENTS": "64"})
    # A run is six events in seven slots. Of 64 slots, one names the thread and one marks the gap.
    # Now and then a page fault or a stall adds an event.
    dropped, cause = result["warnings"][0].split(maxsplit=1)
    assert 0 <= int(dropped) - (6000 - (8 * 6 + 5)) < 50
    assert not result["complete"] and cause.startswith("events dropped")
    assert result["runs"]["count"] == 8 and {row["calls"] for row in result["rows"]} == {8}


def test_sigkill_loses_no_finished_scope(file):
    (scope,) = record(file, "killed_in_scopes", status=128 + signal.SIGKILL)["scopes"]
    assert scope["calls"] == 50_000


def test_flags_reach_the_program(file):
    example = [BUILD / "examples/mini_runtime", BUILD / "examples/libnpu.so"]
    flags = ["--counters", "multiply_adds", "--counter-period", "500us", "--sample-every", 5]
    flags += ["--instruments", "cpu_time,rss:run", "--keep-last", "60s"]
    table = opline("record", "-o", file, *flags, "--", *example).stderr
    assert "cpu_time" in table and "sampled 1 in 5" in table
    result = report(file)
    assert result["runs"]["count"] == 9 and result["complete"]
    assert set(row_named(result, "head/fc")["counters"]) == {"cpu_time", "multiply_adds"}
    assert "cpu_time" in refused("record", "--instruments", "mood", "--", "true")
    assert "10ms" in refused("record", "--keep-last", "soon", "--", "true")


def test_a_thousand_threads_at_once(file):
    opline("record", "-o", file, "--", SCENARIOS, "many_threads", 1000)
    result = report(file, "--warmup", 0)
    assert result["runs"]["count"] == 1000 and result["complete"]


def test_models_and_phases(file):
    result = record(file, "two_models")
    assert result["models"][0].pop("total_ns") == result["accounting"]["wall_ns"]
    assert result["models"][1].pop("total_ns") > 0
    assert result["models"] == [
        {"name": "large", "runs": 2, "phases": ["prefill", "decode"], "selected": True},
        {"name": "small", "runs": 1, "phases": [], "selected": False},
    ]
    assert report(file, "--phase", "decode")["runs"]["count"] == 1
    assert report(file, "--select-model", "small")["models"][1]["selected"]
    assert opline("report", file).stdout.count("Latency") == 3


def test_a_forked_child_records_on_its_own(file):
    result = record(file, "forks")
    assert sum(model["runs"] for model in result["models"]) == 3 and result["complete"]


def test_steps_on_other_threads_overlap(file):
    result = record(file, "parallel")
    assert result["accounting"]["overlap_ns"] == row_named(result, "block/conv")["total_ns"] > 0


def test_reported_times_are_kept_to_the_nanosecond(file):
    result = record(file, "reported")
    assert [row["total_ns"] for row in result["rows"]] == [350, 250, 90]
    assert result["accounting"]["outside_steps_ns"] == 310


def test_streams_status_and_arguments_pass_through(tmp_path):
    script = f'"{SCENARIOS}" plain; cat; echo "$@"; exit 7'
    words = ["sh", "-c", script, "sh", "--", "-o", "--help"]
    for dashes in (["--"], []):
        result = opline("record", *dashes, *words, input="in\n", status=7, cwd=tmp_path)
        assert result.stdout == "in\n-- -o --help\n" and "block/conv" in result.stderr
    assert len(list(tmp_path.glob("sh-*.opline"))) == 2


def test_a_program_that_records_nothing_is_told_so(tmp_path):
    assert "nothing was recorded" in opline("record", "--", "false", status=1, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []


def test_statuses_when_it_cannot_start(file, tmp_path):
    refused("record", "-o", file, "--", "no-such-program", status=127)
    refused("record", "-o", file, "--", tmp_path, status=126)
    refused("record", "-o", tmp_path / "no/such.opline", "--", "true", status=125)
    refused("record", "-o", file)
    refused("record", "--fast", "--", "true")


def test_a_signal_for_opline_reaches_the_program(file):
    command = [OPLINE, "record", "-o", file, "--", "sh", "-c", "echo ready; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(timeout=30) == 128 + signal.SIGTERM


def test_without_a_collector_the_sdk_does_nothing(tmp_path):
    for env in ({}, {"OPLINE_COLLECTOR": f"gone-{tmp_path.name}"}):
        result = subprocess.run([SCENARIOS, "plain"], env=env, cwd=tmp_path, capture_output=True)
        assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_the_library_exports_only_its_api_and_needs_only_libc():
    library = BUILD / "lib/libopline.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
    assert all(symbol.startswith("opline_") for symbol in symbols.split())
    lines = subprocess.check_output(["objdump", "-p", library], text=True).splitlines()
    needed = {line.split()[1].split(".")[0] for line in lines if "NEEDED" in line}
    assert SANITIZED or all(n in ("libc", "libm") or n.startswith("ld-") for n in needed)
