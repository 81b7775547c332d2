"""Finding the runtime, checking the hook, and surviving the runtime's end."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from builder import Net, chain
from harness import (
    OPLINE,
    ROOT,
    SANITIZED,
    assert_well_linked,
    checked,
    conda_onnxruntime,
    members,
    opline,
    refused,
    report,
    run,
    wait_for,
)
from openvino_host import wheel

(WHEEL_LIBRARY,) = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*")
LAUNCH = b"N11onnxruntime16LaunchKernelStepE\0"
OTHER = b"N11onnxruntime24ActivateNotificationStepE\0"


def links(result):
    return {row["id"]: members(row) for row in result["rows"]}


def test_declarations_agree_with_the_real_header():
    headers = conda_onnxruntime() / "include/onnxruntime/core/session"
    source = ROOT / "tests/programs/check_ort_api.cc"
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/src", f"-I{headers}", source]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_another_build_is_hooked_and_chosen_in_the_documented_order(cnn):
    env = {"ORT_DYLIB_PATH": str(conda_onnxruntime() / "lib/libonnxruntime.so")}
    if SANITIZED:  # The sanitizers load the system's libstdc++, which is too old for this build.
        env["LD_LIBRARY_PATH"] = str(conda_onnxruntime() / "lib")
    result = run(cnn, env=env)
    assert result["source"]["runtime_version"] == "1.24.2"
    assert result["source"]["properties"]["timer"] == "dispatch hook"
    assert_well_linked(result)
    by_flag = run(cnn, "--runtime-lib", WHEEL_LIBRARY, env=env)
    assert by_flag["source"]["runtime_version"] == onnxruntime.__version__


@pytest.mark.parametrize("change", ["class renamed", "name on another class"])
def test_a_failed_self_check_falls_back_and_says_so(cnn, tmp_path, change):
    """The real library, with its private type names changed as a later release might."""
    original = WHEEL_LIBRARY.read_bytes()
    assert original.count(LAUNCH) == original.count(OTHER) == 1
    changed = original.replace(LAUNCH, LAUNCH.replace(b"Step", b"Stop"))
    if change == "name on another class":
        changed = changed.replace(OTHER, LAUNCH.ljust(len(OTHER), b"\0"))
    library = tmp_path / "libonnxruntime.so"
    library.write_bytes(changed)

    result = run(cnn, "--runtime-lib", library, runs=5)
    assert result["source"]["properties"]["timer"] == "built-in profiler"
    (warning,) = result["warnings"]
    assert "built-in profiler" in warning and "failed its self-check" in warning
    assert (result["runs"]["count"], result["runs"]["warmup"]) == (5, 1)
    assert result["overhead"]["ratio"] > 0 and not result["overhead"]["interleaved"]
    assert links(result) == links(run(cnn))
    assert "dispatch hook no" in opline("doctor", "--runtime-lib", library).stdout


@pytest.mark.parametrize("clock", ["counter", "monotonic"])
def test_wall_time_lies_within_the_runners_own_clock(cnn, clock):
    # With one thread the runner would take preemption out of its readings.
    result = run(cnn, "--threads", 2, runs=9, env={"OPLINE_CLOCK": clock})
    assert result["overhead"]["samples"] == 9
    # The runner's readings enclose each run's own. test_sdk.py bounds the scale from both sides.
    assert 0 < result["runs"]["wall"]["median_ns"] <= result["overhead"]["profiled_ns"] * 1.001


def test_without_a_number_of_runs_it_stops_by_itself(cnn):
    result = checked(opline("run", cnn, "--format", "json").stdout)
    assert result["runs"]["count"] >= 3 and result["runs"]["warmup"] >= 1


def test_backend_is_named_in_any_spelling(cnn):
    assert {row["backend"] for row in run(cnn, "--backend", "CPUExecutionProvider")["rows"]} == {
        "CPU"
    }
    assert "cpu" in refused("run", cnn, "--backend", "tpu")


def test_doctor_reports_the_runtime_and_the_hook():
    output = opline("doctor").stdout
    assert onnxruntime.__version__ in output and "dispatch hook ok" in output


def test_missing_runtime(cnn, tmp_path):
    env = {"PATH": str(tmp_path)}
    assert "pip install onnxruntime" in refused("run", cnn, env=env, status=3)
    assert "pip install onnxruntime" in opline("doctor", env=env).stdout
    assert "--runtime-lib" in refused("run", cnn, "--runtime-lib", tmp_path / "absent.so")
    assert "ORT_DYLIB_PATH" in refused("run", cnn, env={"ORT_DYLIB_PATH": "absent.so"})
    assert "cannot load" in refused("run", cnn, "--runtime-lib", cnn, status=3)
    ours = OPLINE.parents[1] / "lib/libopline.so"
    assert "is not ONNX Runtime" in refused("run", cnn, "--runtime-lib", ours, status=3)


@pytest.fixture
def slow_model(path):
    """Nearly all of its time is in one layer."""
    net = Net(x=[1024, 1024])
    net.op("ReduceMax", "max", net.op("MatMul", "slow", "x", "x"))
    return net.save(path)


def start_long_run(model, output, *options):
    command = [OPLINE, "run", model, "--runs", "100000", "--threads", "1", "-o", output, *options]
    return subprocess.Popen(
        [*command, "--format", "json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def runner_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


def test_ctrl_c_reports_what_was_measured(slow_model, tmp_path):
    output = tmp_path / "out.opline"
    process = start_long_run(slow_model, output)
    wait_for(output.exists)
    os.killpg(process.pid, signal.SIGINT)
    result = checked(process.communicate(timeout=60)[0])
    assert process.returncode == 0
    assert 1 <= result["runs"]["count"] < 100000 and result["rows"][0]["name"] == "slow"
    assert any("stopped early" in warning for warning in result["warnings"])
    assert report(output) == result


def test_a_killed_runtime_leaves_a_report_that_names_its_step(slow_model, tmp_path):
    output = tmp_path / "out.opline"
    # Every other run is unprofiled at first, and a kill may land in one of those.
    for _ in range(30):
        output.unlink(missing_ok=True)
        process = start_long_run(slow_model, output)
        wait_for(output.exists)
        time.sleep(np.random.default_rng(process.pid).uniform(0, 0.2))
        os.kill(runner_of(process), signal.SIGKILL)
        text, errors = process.communicate(timeout=60)
        result = checked(text)
        assert process.returncode == 3 and "killed by SIGKILL" in errors
        assert not result["complete"] and result["runs"]["count"] >= 1
        if "inside step 'slow' (layer 'slow', MatMul, index 0)" in result["warnings"][0]:
            return
    pytest.fail("no report named the step")


def test_killing_opline_leaves_a_recording_and_no_runner(slow_model, tmp_path):
    output = tmp_path / "out.opline"
    process = start_long_run(slow_model, output)
    wait_for(output.exists)
    status = Path(f"/proc/{runner_of(process)}/cmdline")
    process.kill()
    process.communicate(timeout=60)  # Ends only when the runner has let go of the pipes too.
    wait_for(lambda: not status.exists() or status.read_bytes() == b"")
    result = report(output)
    assert not result["complete"] and result["runs"]["count"] >= 1


def test_opline_can_be_moved(tmp_path, path):
    for part in ("bin", "lib", "libexec"):
        shutil.copytree(OPLINE.parents[1] / part, tmp_path / "a b" / part, symlinks=True)
    command = [tmp_path / "a b/bin/opline", "run", chain("only").save(path), "--runs", "1"]
    assert "only" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_instruments_on_a_real_model(cnn):
    result = run(cnn, "--instruments", "cpu_time,page_faults:run", runs=5)
    heaviest = max(result["rows"], key=lambda row: row["counters"]["cpu_time"])
    assert heaviest["name"] == "/body/block1/conv2" and set(heaviest["counters"]) == {"cpu_time"}
    cpu_time = result["counters"][0]
    assert cpu_time["samples"] == 5 and cpu_time["recording"] > cpu_time["sum"]
    assert sum(row["counters"]["cpu_time"] for row in result["rows"]) <= cpu_time["sum"]
    fallback = run(cnn, "--instruments", "cpu_time", "--counters", "all", "--no-hook")
    assert fallback["rows"][0]["counters"] == {"cpu_time": None} and len(fallback["warnings"]) == 3


def test_a_missing_dependency_is_not_taken_for_a_missing_runtime(cnn, tmp_path):
    for name, needs in [("libgone.so", []), ("libonnxruntime.so", ["-L.", "-lgone"])]:
        command = ["cc", "-shared", "-xc", "/dev/null", "-o", name, "-Wl,--no-as-needed", *needs]
        subprocess.run(command, cwd=tmp_path, check=True)
    (tmp_path / "libgone.so").unlink()
    env = {"PATH": "/nowhere", "LD_LIBRARY_PATH": str(tmp_path)}
    assert "libgone.so" in refused("run", cnn, env=env, status=3)


def test_instruments_say_that_they_miss_unknown_workers(cnn):
    (warning,) = run(
        cnn,
        "--threads",
        2,
        "--instruments",
        "cpu_time",
        "--runtime",
        "openvino",
        "--backend",
        "cpu-f32",
        env=wheel(),
    )["warnings"]
    assert "thread" in warning and run(cnn, "--instruments", "cpu_time")["warnings"] == []
