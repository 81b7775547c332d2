"""The OpenCL hook, on PoCL."""

import sys

import pytest
from harness import ROOT, report, row_named
from hosts import alone, host, opencl_with_steps, record, recorded, unsanitized_only

pytestmark = [pytest.mark.asan, pytest.mark.tsan]

MIB = 1 << 20
# Without the variable the loader loads no layer, as one too old for layers does not.
WAYS_IN = {
    "layer and preload": [],
    "layer": ["env", "-u", "LD_PRELOAD"],
    "preload": ["env", "-u", "OPENCL_LAYERS"],
}


@pytest.fixture(params=WAYS_IN)
def program(request):
    return [*WAYS_IN[request.param], host("opencl", "-lOpenCL", "-ldl")]


def calls(result):
    return {row["kernel"]: row["calls"] for row in result["rows"] if "kernel" in row}


def test_every_launch_is_timed_and_the_program_sees_no_change(file, program):
    result = recorded(file, *program, "rounds")
    assert result["complete"] and result["warnings"] == []
    assert calls(result) == {
        "light": 30,
        "heavy": 10,
        "half_as_heavy": 20,
        "(write buffer)": 1,
        "(read buffer)": 1,
    }
    heavy = row_named(result, "heavy")
    assert heavy["kind"] == "unmapped" and heavy["total_ns"] == heavy["device_ns"]
    assert heavy["launches"] == [
        {"global_size": [16384], "local_size": [64], "queue": "queue 1", "calls": 10}
    ]
    assert row_named(result, "half_as_heavy")["launches"][0]["queue"] == "queue 2"
    assert heavy["queued_ns"] >= heavy["submitted_ns"] > 0
    assert row_named(result, "(read buffer)")["transferred_bytes"] == 65536
    assert [scope["name"] for scope in result["scopes"]] == ["clBuildProgram"]
    assert (
        row_named(result, "clWaitForEvents")["wait_ns"]
        > 0
        == row_named(result, "clFinish")["total_ns"]
    )


def test_kernels_are_placed_on_the_hosts_clock(file):
    """The first and last commands block, so the device's work lies within the host's calls."""
    record(file, host("opencl", "-lOpenCL", "-ldl"), "rounds", flags=["--hooks", "opencl"])
    account = report(file)["accounting"]
    assert account["device_ns"] < account["wall_ns"]
    rows = report(file, "--by", "thread")["rows"]
    assert {row["name"].split(", ")[-1]: row["calls"] for row in rows if row["thread"] is None} == {
        "queue 1": 42,
        "queue 2": 20,
    }


def test_the_time_is_the_devices_own_and_the_programs_profiling_works(file, program):
    *seen, nanoseconds = record(file, *program, "own-profiling").stdout.splitlines()
    assert seen == [
        "flags 1, list 0 24: 4243 1",
        "bad launch -53",
        "flags 2, list 0 24: 4243 2",
        "bad launch -53",
    ]
    result = report(file)
    assert row_named(result, "heavy")["device_ns"] == int(nanoseconds)
    assert result["complete"] and calls(result) == {"heavy": 1}


def test_many_threads_and_an_out_of_order_queue(file, program):
    result = recorded(file, *program, "threads")
    assert result["complete"] and calls(result) == {"light": 800}
    (queue,) = [row for row in report(file, "--by", "thread")["rows"] if row["thread"] is None]
    assert 0 < queue["utilisation"] <= 1


def test_functions_that_are_looked_up_at_run_time(file, program):
    assert calls(recorded(file, *program, "looked-up")) == {"light": 1}


def test_buffer_memory(file, program):
    memory = recorded(file, *program, "memory")["memory"]
    assert (memory["peak_bytes"], memory["live_bytes"], memory["allocations"]) == (7 * MIB, MIB, 4)


def test_a_kernel_that_never_finishes_is_said_to_be_missing(file):
    result = recorded(file, host("opencl", "-lOpenCL", "-ldl"), "unfinished")
    assert calls(result) == {"light": 1} and not result["complete"]
    assert result["warnings"][0].startswith("1 device kernel left out")


def test_kernels_land_under_the_sdk_step_that_enqueued_them(file):
    record(file, opencl_with_steps())
    for model, kernel in [("main", "heavy"), ("other", "half_as_heavy")]:
        rows = report(file, "--select-model", model, "--by", "kernel")["rows"]
        on_device = {row["name"]: row["calls"] for row in rows if row["device_ns"]}
        assert on_device == {f"first/{kernel}": 4, "second/light": 8}
        result = report(file, "--select-model", model)
        readback = row_named(result, "readback")
        assert readback["calls"] == 4 and readback["total_ns"] == readback["host_ns"]
        assert readback["wait_ns"] == result["accounting"]["wait_ns"] > 0
        assert readback["inclusive_ns"] == readback["host_ns"] + readback["wait_ns"]
        assert "--select-model '(outside runs)'" in result["warnings"][0]
    assert calls(report(file, "--select-model", "(outside runs)")) == {"light": 1}


def test_a_program_that_polls_and_never_runs_its_exit_handlers(file, program):
    result = recorded(file, *program, "polls")
    assert result["complete"] and calls(result) == {"light": 1}


@unsanitized_only
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_plugin_that_takes_the_loader_with_it_when_it_is_unloaded(file, tmp_path, way):
    source, plugin = ROOT / "tests/programs/hosts/opencl.cc", tmp_path / "plugin.so"
    flags = ["-std=c++20", "-w", "-shared", "-fPIC", "-fno-gnu-unique", "-lOpenCL", "-o", plugin]
    assert alone("g++", source, *flags).returncode == 0
    script = f"""
import _ctypes, ctypes
for _ in range(3):
    plugin = ctypes.CDLL({str(plugin)!r})
    plugin.main(2, (ctypes.c_char_p * 2)(b"", b"unfinished"))
    _ctypes.dlclose(plugin._handle)
"""
    assert calls(recorded(file, *WAYS_IN[way], sys.executable, "-c", script)) == {"light": 3}
