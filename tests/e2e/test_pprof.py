"""`export --to pprof`, read by the pprof of Debian's Go."""

import re
import subprocess
import time
from datetime import datetime

import foreign
import pytest
from harness import SCENARIOS, opline, report
from hosts import record
from production import debian_tool

pytestmark = pytest.mark.asan


def pprof(source, tmp_path, *flags):
    opline("export", source, "--to", "pprof", "-o", tmp_path / "out.pb.gz")
    tool = debian_tool("usr/lib/go-*/pkg/tool/*/pprof")
    words = [tool, "-nodefraction=0", "-nodecount=0", *flags, tmp_path / "out.pb.gz"]
    result = subprocess.run(
        words, capture_output=True, text=True, env={"TZ": "UTC", "HOME": tmp_path}
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def own_and_inclusive(table):
    lines = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", table, re.MULTILINE)
    return {name: (int(own), int(inclusive)) for own, inclusive, name in lines}


def test_totals_equal_the_reports(recording, tmp_path):
    rows = report(recording)["rows"]
    times = own_and_inclusive(pprof(recording, tmp_path, "-top", "-unit=ns"))
    assert sorted(own for own, _ in times.values() if own) == sorted(
        row["total_ns"] for row in rows
    )
    assert times["cnn.onnx"] == (0, sum(row["total_ns"] for row in rows))
    modules = {row["name"]: row for row in report(recording, "--by", "module")["rows"]}
    assert times["body.block1"] == (0, modules["/body/block1"]["inclusive_ns"])
    calls = own_and_inclusive(pprof(recording, tmp_path, "-top", "-sample_index=calls"))
    assert calls["cnn.onnx"][1] == sum(row["calls"] for row in rows)
    convolutions = own_and_inclusive(
        pprof(recording, tmp_path, "-top", "-unit=ns", "-tagfocus=type=^Conv$")
    )
    assert convolutions["cnn.onnx"][1] == sum(
        row["total_ns"] for row in rows if row["type"] == "Conv"
    )


def test_it_says_when_it_was_recorded(recording, tmp_path):
    when = re.search(r"^Time: (\S+ \d+:\d+:\d+)", pprof(recording, tmp_path, "-raw"), re.MULTILINE)[
        1
    ]
    assert 0 <= time.time() - datetime.fromisoformat(when + "Z").timestamp() < 3 * 3600


def test_kernels_are_below_their_layers(tmp_path):
    (trace := tmp_path / "trace.json").write_text(foreign.kineto())
    times = own_and_inclusive(pprof(trace, tmp_path, "-top", "-unit=ns"))
    assert sum(own for own, _ in times.values()) == sum(
        row["total_ns"] for row in report(trace)["rows"]
    )
    for kernel in report(trace, "--by", "kernel")["rows"]:
        assert times[kernel["kernel"]][0] >= kernel["total_ns"]


def test_names_stay_text(file, tmp_path):
    record(file, SCENARIOS, "service", input="models 3\n")
    table = pprof(file, tmp_path, "-top", "-sample_index=calls")
    assert "\x1b" not in table and sum(own for own, _ in own_and_inclusive(table).values()) == 3
