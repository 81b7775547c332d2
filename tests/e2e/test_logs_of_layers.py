"""The tables and lines that LiteRT, trtexec and ncnn print."""

import re
import subprocess
import sys
from pathlib import Path

import foreign
import pytest
from harness import report, row_named
from tflite_builder import Net, loop

pytestmark = pytest.mark.asan

HERE = Path(__file__).parent
RUNS = 20


def times(result):
    return {row["name"]: row["total_ns"] / 1000 for row in result["rows"]}


def read(file, text, *arguments):
    file.write_text(text)
    return report(file, *arguments)


def litert_summary(model):
    command = [sys.executable, HERE / "litert_summary.py", model, str(RUNS)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def two_partitions(second):
    net = Net([1, 32, 32, 32])
    x = net.op("L2_NORMALIZATION", "norm", [net.conv("first", net.input, 32, 3)], None, "L2Norm")
    net.op("TANH", "last", [second(net, x)])
    return net


def test_literts_own_table_counts_calls_over_all_runs(tmp_path, file):
    model = two_partitions(lambda net, x: net.depthwise("second", x)).save(tmp_path / "m.tflite")
    text = litert_summary(model)
    result = read(file, text, "--model", model)
    assert result["runs"]["count"] == RUNS and result["complete"]
    assert times(result).keys() == {"first", "norm", "second", "last"}
    stated = int(re.search(r"curr=(\d+)", text)[1])
    assert sum(times(result).values()) == pytest.approx(stated, abs=4 * RUNS)


def test_a_row_of_two_partitions_is_given_to_neither(tmp_path, file):
    model = two_partitions(lambda net, x: net.conv("second", x, 32, 5)).save(tmp_path / "m.tflite")
    result = read(file, litert_summary(model), "--model", model)
    (merged,) = [row for row in result["rows"] if row["calls"] == 2 * RUNS]
    assert (merged["kind"], merged["flops"]) == ("unmapped", None)
    untraced = {layer["name"] for layer in result["removed"] if layer["reason"] == "untraced"}
    assert untraced == {"first", "second"} and row_named(result, "last")["calls"] == RUNS


def test_the_body_of_a_loop_is_not_counted_twice(tmp_path, file):
    result = read(
        file, litert_summary(loop().save(tmp_path / "m.tflite")), "--select-model", file.name
    )
    assert [row["calls"] for row in result["rows"]] == [RUNS, RUNS]
    inner = report(file, "--select-model", "inside control flow")
    assert sorted(row["calls"] for row in inner["rows"]) == [5 * RUNS, 6 * RUNS]


def test_benchmarks_are_named_after_their_graphs(file):
    slower = foreign.tflite().replace("2.500", "8.970").replace("avg=2530", "avg=9000")
    file.write_text(f"Graph: [/data/a.tflite]\n{foreign.tflite()}INFO: Graph: [b.tflite]\n{slower}")
    for name, mean in ("a.tflite", 2530), ("b.tflite", 9000):
        assert sum(times(report(file, "--select-model", name)).values()) == 40 * mean


def test_a_csv_has_the_names_of_the_log(file):
    log = read(file, foreign.tflite("conv, bias"))
    assert times(read(file, foreign.tflite("conv\t bias", ", "))) == times(log)
    assert "[conv, bias]:0" in times(log)


@pytest.mark.parametrize("name_last", [True, False])
@pytest.mark.parametrize("median", [True, False])
def test_trtexec_tables_of_every_version(file, name_last, median):
    text = foreign.trtexec_log("scale 0.5", name_last, median)
    assert times(read(file, text)) == {"scale 0.5": 40_000, "head": 10_000}
    without_heading = read(file, text.split("\n", 1)[1])
    assert times(without_heading) == {"scale 0.5": 400, "head": 100}
    assert without_heading["runs"]["count"] is None and without_heading["complete"]


def test_trtexec_engines_are_named_after_their_files(file):
    start = "&&&& RUNNING TensorRT.trtexec [TensorRT v100300] # trtexec --onnx=/m/{}.onnx --fp16\n"
    text = "".join(start.format(name) + foreign.trtexec_log() for name in "ab")
    assert [model["name"] for model in read(file, text)["models"]] == ["a.onnx", "b.onnx"]


def test_benchncnn_has_runs_after_its_warm_up():
    sample = HERE / "samples/benchncnn.log"
    result = report(sample)
    assert (result["runs"]["count"], result["runs"]["warmup"]) == (3, 8) and result["complete"]
    printed = [float(time) for time in re.findall(r"stem +([\d.]+)ms", sample.read_text())]
    stem = row_named(result, "stem")
    assert stem["total_ns"] == round(1e6 * sum(printed[8:]))
    assert stem["layers"][0]["outputs"][0]["shape"] == [16, 16, 16]


def test_an_ncnn_log_that_begins_within_a_run_loses_only_that(file):
    result = read(file, foreign.ncnn(runs=3).split("\n", 3)[3], "--warmup", 0)
    assert times(result) == {"stem": 8000, "pool": 2000} and not result["complete"]


def test_ncnn_on_vulkan_prints_microseconds(file):
    result = read(file, foreign.ncnn().replace("ms ", "us "))
    assert times(result) == {"stem": 8, "pool": 2} and result["rows"][0]["backend"] == "Vulkan"
    assert "the total is 5.10 ms" in result["warnings"][0]
