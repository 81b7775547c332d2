"""Recordings that are too long to be written or summed in one piece."""

import json
import subprocess

import pytest
from harness import BUILD, opline, refused, report
from test_exports import assert_sums, export, read_chrome, read_perfetto


def write(file, kind, steps, in_run):
    subprocess.run(
        [BUILD / "bench/long_recording", file, kind, str(steps), str(in_run)], check=True
    )


def test_every_kernel_of_a_trace_in_several_parts_has_its_arrow(file):
    write(file, "kernels", 80_000, 100)
    slices, _ = read_perfetto(export(file, "perfetto"))
    assert_sums(slices, report(file))
    launchers = {flow: one for one in slices if one.category != "kernel" for flow in one.flows}
    kernels = [one for one in slices if one.category == "kernel"]
    assert len(kernels) == len(launchers) == 79_900
    assert all(launchers[one.flows[0]].arguments["row"] == one.arguments["row"] for one in kernels)


@pytest.mark.parametrize("kind", ["overlapping", "loop"])
def test_a_trace_in_several_parts_sums_to_the_report(file, kind):
    write(file, kind, 150_000, 100)
    trace = json.loads(export(file, "chrome"))
    # As viewers do. A step around several parts is written with the last of them.
    trace["traceEvents"].sort(key=lambda event: event.get("ts", 0))
    assert_sums(read_chrome(json.dumps(trace))[0], report(file))


def test_percentiles_are_close_and_the_report_says_so(file, tmp_path):
    write(file, "steps", 2_100_000, 1000)
    write(tmp_path / "short.opline", "steps", 1_900_000, 1000)
    long, short = report(file), report(tmp_path / "short.opline")
    assert (long["percentile_error"], short["percentile_error"]) == (0.01, 0)
    assert "within 1%" in opline("report", file).stdout
    assert "within 1%" not in opline("report", tmp_path / "short.opline").stdout
    # The shorter one is the beginning of the longer.
    for key in ("median_ns", "p90_ns"):
        assert long["runs"]["wall"][key] == pytest.approx(short["runs"]["wall"][key], rel=0.011)
    assert sum(row["host_ns"] for row in long["rows"]) == long["accounting"]["layers_ns"]

    converted = tmp_path / "converted.opline"
    opline("export", file, "--to", "opline", "-o", converted)
    assert report(converted)["rows"] == long["rows"]
    diff = json.loads(opline("diff", file, converted, "--format", "json").stdout)
    assert "A: it is long, so one run in 3 is compared" in diff["warnings"]
    assert (diff["wall"]["ratio"], diff["a"]["runs"]) == (1, 2099)


def test_a_format_with_a_key_for_each_step_refuses_a_run_past_its_limit(file):
    write(file, "loop", 150_000, 100)
    assert "limit of 100000" in refused("export", file, "--to", "acl-json")


def test_without_a_temporary_folder_the_report_is_the_same_and_says_why_it_took_more(file):
    write(file, "steps", 200_000, 1)
    usual, without = opline("report", file), opline("report", file, env={"TMPDIR": "/nowhere"})
    assert (without.stdout, usual.stderr) == (usual.stdout, "")
    assert "TMPDIR" in without.stderr
