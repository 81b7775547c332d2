"""`opline tune`. The models are built so that what should gain does so many times over."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from builder import Net, chain, with_weights_as_inputs
from harness import opline, refused, run
from onnx import TensorProto

QUICK = ("--threads", 1, "--rounds", 2)


def tune(*arguments):
    return json.loads(opline("tune", *arguments, "--format", "json").stdout)


def attempts(result):
    return {attempt["id"]: attempt for attempt in result["attempts"]}


def foldable():
    """Nearly all of its work is on weights alone."""
    net = Net(x=[1, 200])
    net.op(
        "MatMul", "use", "x", net.op("MatMul", "fold", net.weight(200, 200), net.weight(200, 200))
    )
    return with_weights_as_inputs(net)


def outputs(model, shape):
    return onnxruntime.InferenceSession(model).run(None, {"x": np.ones(shape, "f")})


def test_the_initializer_fix_is_proved_and_written(path, tmp_path):
    original = foldable().save(path, save_as_external_data=True, location="weights").read_bytes()
    better = tmp_path / "better.onnx"
    result = tune(path, "-o", better, "--threads", 1, "--rounds", 5)
    fix = attempts(result)["initializers-as-inputs"]
    assert fix["kept"] and fix["output_difference"] < 1e-5 and result["gain"]["interval"][1] < 1
    assert (result["written"], path.read_bytes()) == (str(better), original)
    assert [one.name for one in onnx.load(better).graph.input] == ["x"]
    np.testing.assert_allclose(outputs(better, (1, 200)), outputs(path, (1, 200)), rtol=1e-4)

    assert "one of the inputs" in refused("tune", path, "-o", tmp_path / "weights")
    (tmp_path / "elsewhere").mkdir()
    assert "beside it" in refused("tune", path, "-o", tmp_path / "elsewhere/better.onnx")
    assert "one of the inputs" in refused("tune", path, "-o", path)


def test_an_option_with_a_default_stays_an_input(path, tmp_path):
    net = Net(x=[1, 200])
    folded = net.op("MatMul", "fold", net.weight(200, 200), net.weight(200, 200))
    temperature = net.weight(1)
    net.op("Div", "scale", net.op("MatMul", "use", "x", folded), temperature)
    better = tmp_path / "better.onnx"
    tune(with_weights_as_inputs(net).save(path), "-o", better, "--threads", 1, "--rounds", 5)
    assert [one.name for one in onnx.load(better).graph.input] == ["x", temperature]


@pytest.mark.parametrize("role", ["state", "zeros as weights"])
def test_a_default_that_programs_may_feed_stays_an_input(path, tmp_path, role):
    net = Net(x=[1, 200])
    folded = net.op("MatMul", "fold", net.weight(200, 200), net.weight(200, 200))
    used = net.op("MatMul", "use", "x", folded)
    if role == "state":
        fed = net.weight(1, 200)
        net.op("Add", "sum", used, net.op("MatMul", "recur", fed, net.weight(200, 200)))
    else:
        fed = net.constant(np.zeros((200, 8), "f"))
        net.op("MatMul", "adapter", used, fed)
    better = tmp_path / "better.onnx"
    result = tune(
        with_weights_as_inputs(net).save(path), "-o", better, "--threads", 1, "--rounds", 5
    )
    assert [one.name for one in onnx.load(better).graph.input] == ["x", fed]
    assert "cannot be fed: w0, w1" in json.dumps(attempts(result)["initializers-as-inputs"])


def test_fixed_dimensions(path, tmp_path):
    net = Net(x=["side", "side"])
    ones = net.op("ConstantOfShape", "ones", net.op("Shape", "shape", "x"))
    net.op("Add", "use", "x", net.op("MatMul", "fold", ones, ones))
    better = tmp_path / "better.onnx"
    text = opline(
        "tune", net.save(path), "--dim", "side=200", "--threads", 1, "--rounds", 5, "-o", better
    ).stdout
    assert "it takes only x=200x200: done in" in text
    shape = onnx.load(better).graph.input[0].type.tensor_type.shape
    assert [extent.dim_value for extent in shape.dim] == [200, 200]


def test_nothing_is_written_without_a_gain(path, tmp_path):
    better = tmp_path / "better.onnx"
    better.write_text("mine")
    result = tune(chain("a").save(path), "-o", better, "--rounds", 2)
    assert {"optimization=extended", "optimization=basic"} <= set(attempts(result))
    assert (result["written"], better.read_text()) == (None, "mine")
    assert "was not written" in result["warnings"][-1]


def test_a_remedy_that_changes_the_outputs_is_refused(path):
    net = foldable()
    net.op(
        "Add",
        "noisy",
        net.nodes[-1].output[0],
        net.op("RandomNormal", "noise", shape=[1, 200], scale=1e3),
    )
    result = tune(net.save(path), *QUICK)
    assert {attempt["refused"] for attempt in result["attempts"]} == {"outputs differ"}
    assert result["gain"] is None and "differ from run to run" in result["warnings"][0]


def test_outputs_that_are_not_numbers(path):
    net = Net(x=[4])
    text = onnx.helper.make_tensor_value_info(
        net.op("Cast", "it", "x", to=8), TensorProto.STRING, None
    )
    result = tune(net.save(path, text), *QUICK)
    assert {attempt["refused"] for attempt in result["attempts"]} == {"outputs cannot be compared"}


def test_a_sweep_shows_how_each_layer_scales(path):
    net = Net(x=["seq", 64], y=[256, 256])
    scores = net.op("Gemm", "quadratic", "x", "x", transB=1)
    net.save(
        path,
        scores,
        net.op("MatMul", "linear", "x", net.weight(64, 256)),
        net.op("Sin", "constant", "y"),
    )
    result = tune(path, "--sweep", "seq=512,64,128", *QUICK)
    assert (result["schema"], result["values"]) == ("opline.sweep/1", [64, 128, 512])
    rows = {row["name"]: row for row in result["rows"]}
    assert rows["constant"]["exponent"] < rows["linear"]["exponent"] < rows["quadratic"]["exponent"]
    assert all(len(row["times_ns"]) == 3 for row in rows.values())
    table = opline("tune", path, "--sweep", "threads=1,2", "--dim", "seq=64", "--rounds", 2).stdout
    assert "(whole run)" in table and "perfect scaling" in table


@pytest.mark.parametrize(
    "sweep", ["threads", "threads=2", "threads=1,x", "threads=0,1", "typo=1,2"]
)
def test_a_bad_sweep(cnn, sweep):
    assert sweep.split("=")[0] in refused("tune", cnn, "--sweep", sweep)


def wide_matmuls():
    net = Net(x=[256, 768])
    net.linear("second", net.op("Relu", "relu", net.linear("first", "x", 768, 1024)), 1024, 768)
    return net


def test_int8_is_reported_with_its_error_and_written_only_when_asked_for(path, tmp_path):
    wide_matmuls().save(path, save_as_external_data=True, location="weights")
    files, better = set(tmp_path.iterdir()), tmp_path / "better.onnx"
    result = tune(path, "-o", better, *QUICK)
    int8 = attempts(result)["int8"]
    assert not int8["kept"] and 0 < int8["output_difference"] < 0.1 and int8["output_cosine"] > 0.99
    assert (
        int8["ratio"]
        and set(tmp_path.iterdir()) == files
        and "spinning=off" not in attempts(result)
    )

    result = tune(path, "-o", better, "--int8", "--threads", 1, "--rounds", 5)
    # Not every processor multiplies integers faster.
    assert attempts(result)["int8"]["kept"] == better.exists()
    if better.exists():
        assert "MatMulInteger" in {node.op_type for node in onnx.load(better).graph.node}
        np.testing.assert_allclose(
            outputs(better, (256, 768)), outputs(path, (256, 768)), rtol=0.02
        )
        assert "float-matmuls" not in {one["id"] for one in run(better)["findings"]}
        assert "float-matmuls" in {one["id"] for one in run(path)["findings"]}


def test_a_quantizer_that_lacks_a_package_says_so(path, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/sitecustomize.py").write_text("import sys; sys.modules['onnx'] = None")
    flags = (wide_matmuls().save(path), *QUICK, "--format", "json")
    result = json.loads(opline("tune", *flags, env={"PYTHONPATH": str(tmp_path / "lib")}).stdout)
    assert "needs the Python packages" in attempts(result)["int8"]["refused"]


def test_a_saved_model_spares_a_slow_load(path):
    net = Net(x=[1, 1024])
    folded = net.weight(1024, 1024)
    for step in range(40):
        folded = net.op("Pow", f"fold{step}", folded, net.constant(0.999, np.float32))
    net.op("Add", "use", "x", folded)
    result = tune(net.save(path), "--threads", 2, "--rounds", 3)
    assert result["loading"]["b_ns"] < result["loading"]["a_ns"]
    assert (
        result["loading"]["output_difference"]
        == attempts(result)["spinning=off"]["output_difference"]
        == 0
    )
