"""The findings that rest on a graph, on the real runtime. The unit tests have the others."""

import numpy as np
import onnx
import pytest
from builder import Net, chain, residual_cnn, value, with_weights_as_inputs
from harness import opline, run, shared


def found(model):
    return {finding["id"]: finding for finding in run(model, runs=10)["findings"]}


def names(finding):
    return {layer["name"] for layer in finding["layers"]}


def test_initializers_as_inputs(cnn, path):
    findings = found(with_weights_as_inputs(residual_cnn()).save(path))
    assert next(iter(findings)) == "initializers-as-inputs" and "unfused-pattern" not in findings
    assert {"/body/block1/conv2", "/body/block0/bn1"} <= names(findings["initializers-as-inputs"])
    assert "initializers-as-inputs" not in found(cnn)


def test_old_models_had_to_list_their_initializers(path):
    model = onnx.load(with_weights_as_inputs(residual_cnn()).save(path, opset=9))
    model.ir_version = 3
    onnx.save(model, path)
    assert "initializers-as-inputs" not in found(path)


def test_ultraface(file):
    result = run(shared("data/models/ultraface_rfb320.onnx"), "-o", file)
    assert result["findings"][0]["id"] == "initializers-as-inputs"
    assert result["findings"][0]["message"].startswith("244 initializers")
    for form, label in [("table", "\nRemedy "), ("markdown", "**Remedy:**")]:
        text = opline("report", file, "--by", "type", "--top", 1, "--format", form).stdout
        assert "initializers-as-inputs" in text and label in text


def test_layout_churn(cnn, path):
    net, x = Net(x=[1, 16, 96, 96]), "x"
    for i in range(4):  # The runtime has no blocked form of this operator.
        x = net.op("Abs", f"abs{i}", net.conv(f"conv{i}", x, 16, 16))
        x = net.op(
            "CumSum",
            f"sum{i}",
            net.op("Transpose", f"turn{i}", x, perm=[0, 1, 3, 2]),
            net.constant(0),
        )
    assert "turn1" in names(found(net.save(path))["layout-churn"])
    assert "layout-churn" not in found(cnn)


def quantized_model(path, island):
    net = Net(x=[1, 16, 64, 64])
    scale, zero = net.constant(0.05, "f"), net.constant(128, np.uint8)

    def requantize(x):
        x = net.op("QuantizeLinear", "", x, scale, zero)
        return net.op("DequantizeLinear", "", x, scale, zero)

    def convolve(name, x):
        weight = net.constant(np.ones((16, 16, 1, 1)), np.uint8)
        return requantize(
            net.op("Conv", name, x, net.op("DequantizeLinear", "", weight, scale, zero))
        )

    x = convolve("first", requantize("x"))
    convolve("second", requantize(net.op("Sin", "island", x)) if island else x)
    return net.save(path)


def test_float_islands(cnn, path):
    assert names(found(quantized_model(path, True))["float-islands"]) == {"island"}
    assert "float-islands" not in found(quantized_model(path, False))
    assert "float-islands" not in found(cnn)


@pytest.mark.parametrize("fusable", [False, True])
def test_a_formula_that_is_spelt_out(path, fusable):
    net = Net(x=[1, 256, 256])
    error = net.op("Erf", "erf", net.op("Div", "div", "x", net.constant(2**0.5, "f")))
    gate = net.op("Add", "add", error, net.constant(1, "f"))
    result = net.op("Mul", "half", net.op("Mul", "mul", "x", gate), net.constant(0.5, "f"))
    findings = found(net.save(path, result, *[] if fusable else [value(error)]))
    assert ("unfused-pattern" not in findings) == fusable
    assert fusable or names(findings["unfused-pattern"]) == {"div", "erf", "add", "mul", "half"}


def test_a_norm_that_cannot_be_folded(path):
    net = Net(x=[1, 4, 256, 256])
    inner = net.conv("conv", "x", 4, 4)
    findings = found(net.save(path, net.batch_norm("norm", inner, 4), inner))
    assert "norm" in names(findings["unfused-pattern"])


def test_a_chain_of_tiny_operators_is_launch_bound(cnn, path):
    assert "launch-bound" in found(chain(*map(str, range(200))).save(path))
    assert "launch-bound" not in found(cnn)
