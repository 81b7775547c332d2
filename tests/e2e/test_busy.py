"""What is recorded beside busy loops. The unit tests have the arithmetic."""

import contextlib
import os
import subprocess

import pytest
from harness import OPLINE, SCENARIOS, opline, report
from hosts import alone, host, record

CORE = str(min(os.sched_getaffinity(0)))
ON_ONE_CORE = ("taskset", "-c", CORE)


@contextlib.contextmanager
def busy_loops():
    spin = [*ON_ONE_CORE, "sh", "-c", "while :; do :; done"]
    loops = [subprocess.Popen(spin) for _ in range(3)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def beside_loops(*command, **options):
    with busy_loops():
        result = alone(*ON_ONE_CORE, *command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def has_switches():
    return "context switches place" in opline("doctor", status=None).stdout


@pytest.mark.parametrize("perf", ["allow", "refuse", "kill"])
@pytest.mark.parametrize("flags", [[], ["--no-hook"]], ids=["hook", "built-in"])
def test_preemption_is_recorded_and_taken_out(cnn, file, perf, flags):
    sandbox = [] if perf == "allow" else [host("without_perf"), perf]
    command = [OPLINE, "run", cnn, "--threads", 1, "--runs", 60, "-o", file, *flags]
    table = beside_loops(*sandbox, *command)
    result = report(file)
    wall, preempted = result["accounting"]["wall_ns"], result["accounting"]["preempted_ns"]
    assert 0 < preempted < wall
    assert 60 * result["runs"]["typical_ns"] < wall - 0.9 * preempted
    is_placed = perf == "allow" and not flags and has_switches()
    assert result["scheduling"]["method"] == ("context switches" if is_placed else "run totals")
    assert "the thread ran for" in table
    assert ("perf_event_open is not allowed" in table) or perf == "allow"


def test_sleep_is_no_preemption(file):
    record(file, SCENARIOS, "naps")
    result = report(file)
    assert min(result["runs"]["typical_ns"], result["rows"][0]["typical_ns"]) >= 49e6
    assert result["scheduling"]["asleep_ns"] > 0


def test_a_roof_from_a_busy_machine_is_not_kept(tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    assert "the machine is busy" in beside_loops(OPLINE, "calibrate", "--threads", 1, env=env)
    assert list(tmp_path.glob("opline/*")) == []
