"""Runs the built opline, and checks what must hold for every report."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.pop("COLUMNS", None)

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPLINE_BUILD", ROOT / "build"))
SHARED = ROOT.parent / "shared"
# Tests run side by side, and each process has its own programs and its own cached roof.
SCRATCH = BUILD / "tests" / os.environ.get("PYTEST_XDIST_WORKER", "main")
os.environ["XDG_CACHE_HOME"] = str(SCRATCH / "cache")
if BUILD.name == "tsan":
    # It cannot see how the runtimes, which are not built with it, order their own accesses.
    os.environ["TSAN_OPTIONS"] = (
        "die_after_fork=0:ignore_noninstrumented_modules=1:"
        f"suppressions='{Path(__file__).with_name('tsan_suppressions.txt')}'"
    )
SANITIZED = BUILD.name in ("asan", "tsan")
OPLINE = BUILD / "bin" / "opline"
SCENARIOS = BUILD / "tests" / "scenarios"
LAYOUT_TYPES = {"Cast", "ReorderInput", "ReorderOutput", "Reshape", "Squeeze", "Transpose"}


# With CI set, conftest.py fails every skip whose reason does not begin so.
EXPECTED = "does not apply: "


def not_when(condition, reason):
    return pytest.mark.skipif(condition, reason=EXPECTED + reason)


root_only = not_when(os.geteuid() != 0, "only root can act as another user")


def shared(path):
    """A public file. They are no part of the project, but a folder of them must be whole."""
    if not SHARED.exists():
        pytest.skip(f"{EXPECTED}there are no public files in {SHARED}")
    assert (SHARED / path).exists()
    return SHARED / path


def conda(name):
    prefix = ROOT / ".peers" / name
    if not (prefix / "include").exists():
        pytest.skip(f"{name} from conda-forge is missing: scripts/test needs micromamba for it")
    return prefix


def conda_onnxruntime():
    return conda("onnxruntime")


def opline(*arguments, status=0, env=None, **options):
    result = subprocess.run(
        [OPLINE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=300,
        **options,
    )
    assert status in (None, result.returncode), result.stderr
    return result


def refused(*arguments, status=2, **options):
    """The one error message, which must come with a remedy."""
    result = opline(*arguments, status=status, **options)
    error, hint = result.stderr.splitlines()
    assert error.startswith("opline: error: ") and hint.startswith("  hint: ")
    assert result.stdout == ""
    return result.stderr


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def checked(text):
    report = json.loads(text)
    account = report["accounting"]
    steps = sum(account[f"{part}_ns"] for part in ("layers", "inserted", "unmapped", "wait"))
    assert account["wall_ns"] == steps + account["outside_steps_ns"] - account["overlap_ns"]
    assert all(value is None or value >= 0 for value in account.values())
    rows = report["rows"]
    if not (rows and all("kernel" in row or "thread" in row for row in rows)):
        assert sum(row["host_ns"] + row["wait_ns"] for row in rows) == steps
    assert [row["total_ns"] for row in rows] == sorted((r["total_ns"] for r in rows), reverse=True)
    assert len({row["id"] for row in rows}) == len(rows)
    runs = report["runs"]["count"] or 1
    assert all(0 <= (row["typical_ns"] or 0) <= row["total_ns"] / runs + 1 for row in rows)
    return report


def report(file, *arguments):
    return checked(opline("report", file, "--format", "json", *arguments).stdout)


def within_reach(result):
    """A row that beats every processor has a wrong cost. A busy machine only makes rows slower."""
    most_per_ns = {"flops": 10_000, "bytes": 1000}  # For a core: 8-bit tiles, and its first cache.
    cores = (result["roof"] or {}).get("threads") or os.cpu_count()
    for row in result["rows"]:
        if row["launch_only"] or row["device_ns"] is not None:
            continue
        # Some timers cut each step down to whole microseconds.
        nanoseconds = row["host_ns"] + 1000 * row["calls"]
        for key, most in most_per_ns.items():
            amount = (row[key] or 0) * result["runs"]["count"]
            assert amount <= most * cores * nanoseconds, f"too many {key} for {row['name']}"
    return result


def run(model, *arguments, runs=3, **options):
    fixed = ["--format", "json", "--runs", runs, "--warmup", 1, "--threads", 1]
    return within_reach(checked(opline("run", model, *fixed, *arguments, **options).stdout))


def row_named(result, name):
    (row,) = [row for row in result["rows"] if row["name"] == name]
    return row


def members(row):
    return sorted(layer["name"] for layer in row["layers"])


def assert_well_linked(result):
    ids = {row["id"] for row in result["rows"] if row["kind"] == "layer"}
    for row in result["rows"]:
        assert row["kind"] != "unmapped", row
        if row["kind"] == "inserted":
            assert {step["type"] for step in row["steps"]} <= LAYOUT_TYPES
            assert row["serves"] in ids
        else:
            assert row["link"] == "exact", row["name"]
    assert [layer for layer in result["removed"] if layer["reason"] == "untraced"] == []
    assert result["complete"]
