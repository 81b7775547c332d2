"""What `diff --fail-on` lets through, and whether both sides did the same work."""

import json
import shutil

import numpy as np
import pytest
from builder import Net, chain
from harness import opline, refused, run
from onnx import TensorProto
from test_diff import QUICK, diff

GATE = ("--fail-on", "5%")


def dense(path, rows, scale=1.0, **options):
    net = Net(x=[rows, 32])
    net.op("MatMul", "dense", "x", net.constant(np.full((32, 32), scale), np.float32))
    return net.save(path, **options)


def profile(path, *times, slower=1, runs=40):
    """As ONNX Runtime writes it. Times are in microseconds."""
    events, now = [], 0
    for number in range(runs):
        begin = now
        for step, time in enumerate(times):
            time = slower * time + number % 3
            arguments = {
                "op_name": "MatMul",
                "provider": "CPUExecutionProvider",
                "node_index": step,
            }
            events.append(
                {
                    "cat": "Node",
                    "name": f"m{step}_kernel_time",
                    "ts": now,
                    "dur": time,
                    "args": arguments,
                }
            )
            now += time
        events.append({"cat": "Session", "name": "model_run", "ts": begin, "dur": now - begin})
        now += 10
    path.write_text(json.dumps([event | {"ph": "X", "pid": 1, "tid": 1} for event in events]))
    return path


def test_one_run_cannot_tell_and_says_what_would(tmp_path):
    a, b = profile(tmp_path / "a.json", 500, runs=1), profile(tmp_path / "b.json", 490, runs=1)
    result = opline("diff", a, b, *GATE, status=4)
    assert "the gate cannot tell: A has only 1 run: record more" in result.stderr
    assert opline("diff", a, b).stdout.startswith("Verdict    inconclusive")


@pytest.mark.parametrize(
    ("slower", "flags", "status"),
    [(2, [], 4), (2, ["--steady-machine"], 1), (10, [], 1), (1, [], 0)],
)
def test_what_slows_every_layer_alike(tmp_path, slower, flags, status):
    a = profile(tmp_path / "a.json", 500, 600, 700, 800)
    b = profile(tmp_path / "b.json", 501, 600, 700, 800, slower=slower)
    result = diff(a, b, *GATE, *flags, status=status)
    assert result["gate"] == {0: "passed", 1: "failed", 4: "undecided"}[status]
    assert ("--steady-machine" in str(result["warnings"])) == (status == 4)


def test_an_open_batch_takes_the_other_sides_size(tmp_path):
    fixed, dynamic = dense(tmp_path / "a.onnx", 8), dense(tmp_path / "b.onnx", "batch")
    for pair in [(fixed, dynamic), (dynamic, fixed)]:
        result = diff(*pair, *QUICK)
        assert result["setup"] == [] and "equal" not in str(result["warnings"])
        assert result["outputs"]["largest_difference"] == 0


def test_a_gate_refuses_unequal_work(tmp_path):
    a, b = dense(tmp_path / "a.onnx", 8), dense(tmp_path / "b.onnx", 1)
    assert "'x' is 8x32 in A and 1x32 in B" in refused("diff", a, b, *GATE)
    assert "'x' has 256 elements in A and 32 in B" in str(diff(a, b, *QUICK)["warnings"])
    for model in (a, b):
        run(model, "-o", model.with_suffix(".opline"))
    recordings = a.with_suffix(".opline"), b.with_suffix(".opline")
    assert "a gate needs equal work" in refused("diff", *recordings, *GATE)


def test_layers_of_other_sizes_are_pointed_out(tmp_path):
    def model(name, width):
        net = Net(x=[4, 32])
        net.op("MatMul", "dense", "x", net.weight(32, width))
        return net.save(tmp_path / name)

    warnings = diff(model("a.onnx", 16), model("b.onnx", 8), *QUICK)["warnings"]
    assert "'dense' gives 4x16 in A and 4x8 in B" in str(warnings)


def test_a_synthetic_value_that_decides_a_shape_is_pointed_out(path):
    net = Net(length=([1], TensorProto.INT64))
    net.op("Sin", "wave", net.op("ConstantOfShape", "fill", "length"))
    assert "'length'" in str(run(net.save(path))["warnings"])
    assert run(path, "--input", "length=5")["warnings"] == []


def test_outputs_are_compared(tmp_path):
    a, b = dense(tmp_path / "a.onnx", 4), dense(tmp_path / "b.onnx", 4, scale=1.25)
    outputs = diff(a, b, *QUICK)["outputs"]
    assert outputs["largest_difference"] == pytest.approx(0.25, rel=1e-4)
    assert outputs["cosine"] == pytest.approx(1)


def test_one_file_of_weights_for_both_is_pointed_out(tmp_path):
    a = dense(tmp_path / "a.onnx", 4, save_as_external_data=True, location="weights")
    b = shutil.copy(a, tmp_path / "b.onnx")
    assert "both models read their weights from 'weights'" in str(diff(a, b, *QUICK)["warnings"])
    assert "weights" not in str(diff(a, a, *QUICK)["warnings"])


def test_it_stops_when_the_time_is_up(path):
    result = diff(chain("a").save(path), path, "--rounds", 10_000, "--max-time", "1ms")
    assert result["a"]["processes"] == 2


def test_as_many_elements_in_another_shape_are_other_work(tmp_path):
    def model(name, *shape):
        net = Net(x=list(shape))
        net.op("Softmax", "softmax", "x")
        return net.save(tmp_path / f"{name}.onnx")

    a, b, turned = model("a", 1, 256, 8), model("b", 16, 16, 8), model("turned", 1, 8, 256)
    assert "is 1x256x8 in A and 16x16x8 in B" in refused("diff", a, b, *GATE)
    for one in (a, b, turned):
        run(one, "-o", one.with_suffix(".opline"))
    a, b, turned = (one.with_suffix(".opline") for one in (a, b, turned))
    assert "is 1x256x8 in A and 16x16x8 in B" in refused("diff", a, b, *GATE)
    assert not any("work is not equal" in warning for warning in diff(a, turned)["warnings"])


def test_outputs_that_are_no_numbers_are_a_warning(tmp_path):
    result = diff(dense(tmp_path / "a.onnx", 4), dense(tmp_path / "b.onnx", 4, np.nan), *QUICK)
    assert any("NaN" in warning for warning in result["warnings"])
