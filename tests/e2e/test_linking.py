"""Generated models whose right links are known, on the real runtime."""

import re

import numpy as np
import onnx
import pytest
from builder import BOOL, INT64, Net, chain, function, residual_cnn, value
from harness import assert_well_linked, members, opline, row_named, run
from onnx import helper
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

pytestmark = pytest.mark.asan


def heaviest(result):
    """By the fastest run, which a busy machine cannot inflate."""
    return max(result["rows"], key=lambda row: row["per_run"]["min_ns"])


def place(row):
    return row["layers"][0]["subgraph"], row["layers"][0]["index"]


@pytest.mark.parametrize("block", range(3))
@pytest.mark.parametrize("timer", [[], ["--no-hook"]])
def test_planted_convolution_is_found_after_fusion(path, block, timer):
    net = residual_cnn(heavy=block)
    result = run(net.save(path), *timer)
    assert_well_linked(result)
    row, name = heaviest(result), f"/body/block{block}"
    assert (row["name"], place(row)) == (f"{name}/conv2", (0, net.index(f"{name}/conv2")))
    assert members(row) == [f"{name}/{part}" for part in ("add", "bn2", "conv2", "relu2")]
    layer = row["layers"][0]
    assert layer["attributes"] == {"kernel_shape": [9, 9], "pads": [4, 4, 4, 4]}
    assert [tensor["shape"] for tensor in layer["inputs"]] == [[1, 32, 32, 32], [32, 32, 9, 9]]
    assert layer["outputs"][0]["dtype"] == "float32"


def test_shapes_are_the_models_and_not_the_padded_ones(cnn):
    result = run(cnn)
    head = row_named(result, "/head/Conv")
    assert head["layers"][0]["outputs"][0]["shape"] == [1, 10, 32, 32]
    assert [row["serves"] for row in result["rows"] if row["kind"] == "inserted"] == [head["id"]]


@pytest.mark.parametrize("name", ["", "twin"])
def test_unnamed_and_equally_named_nodes_are_found_by_index(path, name):
    net = residual_cnn()
    index = net.index("/body/block1/conv2")
    for node in net.nodes:
        node.name = name
    result = run(net.save(path, save_as_external_data=True, location="weights.bin"))
    assert_well_linked(result)
    row = heaviest(result)
    assert [layer["index"] for layer in row["layers"]] == list(range(index, index + 4))
    assert (row["name"], row["layers"][0]["name"]) == (name or f"Conv#{index}", name)
    assert any("share a name" in warning for warning in result["warnings"]) == bool(name)


def test_planted_product_is_found_among_reshapes_that_the_runtime_adds(path):
    net = Net(x=[1, 64, 64])
    x = net.op("Relu", "act", net.linear("small", "x", 64, 512))
    net.linear("out", net.op("Tanh", "tanh", net.linear("big", x, 512, 1024)), 1024, 8)
    result = run(net.save(path))
    assert_well_linked(result)
    assert members(heaviest(result)) == ["big/Add", "big/MatMul"]
    assert place(heaviest(result)) == (0, net.index("big/MatMul"))


def test_removed_layers_say_why(path):
    net = Net(x=[4, 8])
    x = net.op("Dropout", "dropout", net.op("Sin", "sin", "x"))
    twins = [net.op("Sigmoid", name, x) for name in ("twin1", "twin2")]
    x = net.op("Sub", "sub", net.op("Exp", "exp", twins[0]), net.op("Cos", "cos", twins[1]))
    x = net.op("Add", "add zero", x, net.constant(0, np.float32))
    x = net.op(
        "Mul", "scale", net.op("Softmax", "softmax", x), net.op("Constant", "half", value_float=0.5)
    )
    x = net.op("Sin", "again", x)
    net.op("MatMul", "product", x, net.op("Transpose", "weight", net.weight(8, 8)))
    result = run(net.save(path))
    assert_well_linked(result)
    reasons = {layer["name"].rstrip("12"): layer["reason"] for layer in result["removed"]}
    assert reasons == {
        "dropout": "eliminated",
        "twin": "merged",
        "add zero": "eliminated",
        "half": "constant",
        "weight": "folded",
    }


def test_one_layer_in_several_steps_is_one_row(path):
    net = Net(x=[64, 64])
    net.op("HardSwish", "swish", net.op("Sin", "before", "x"))
    result = run(net.save(path))
    row = row_named(result, "swish")
    assert sorted(step["type"] for step in row["steps"]) == ["HardSigmoid", "Mul"]
    assert (row["calls"], members(row)) == (6, ["swish"])


def branch(prefix, width, node_name):
    body = Net(prefix)
    wide = body.op("MatMul", node_name, "x", body.weight(64, width))
    return body.graph(body.op("ReduceMax", "", wide, axes=[1]))


@pytest.mark.parametrize("taken", [True, False])
def test_branches_with_equal_names_are_told_apart(path, taken):
    net = Net(x=[256, 64], flag=([], BOOL))
    net.op(
        "If", "if", "flag", else_branch=branch("e", 512, "mm"), then_branch=branch("t", 768, "mm")
    )
    result = run(net.save(path), "--input", f"flag={taken}")
    assert_well_linked(result)
    row = row_named(result, "mm")
    assert place(row) == (2 if taken else 1, 0)
    assert row["layers"][0]["outputs"][0]["shape"] == [256, 768 if taken else 512]
    assert {(gone["subgraph"], gone["reason"]) for gone in result["removed"]} == {
        (1 if taken else 2, "not run")
    }
    container = row_named(result, "if")
    assert container["inclusive_ns"] == result["accounting"]["layers_ns"]
    assert container["per_run"]["min_ns"] < row["per_run"]["min_ns"]


def test_a_branch_that_the_first_run_did_not_take_is_linked(path):
    net = Net(x=[8, 64])
    coin = net.op("RandomUniform", "coin", shape=[1], seed=1.0)
    flag = net.op("Less", "less", coin, net.constant(0.5, np.float32))
    net.op("If", "if", flag, else_branch=branch("e", 8, "no"), then_branch=branch("t", 9, "yes"))
    result = run(net.save(path), runs=60)
    assert_well_linked(result)
    calls = [row_named(result, name)["calls"] for name in ("yes", "no")]
    assert sum(calls) == 60 and min(calls) > 0


def test_a_constant_if_is_inlined(path):
    net = Net(x=[8, 64])
    flag = net.constant(False)
    chosen = net.op(
        "If", "if", flag, else_branch=branch("e", 8, "no"), then_branch=branch("t", 9, "yes")
    )
    net.op("Sin", "after", chosen)
    result = run(net.save(path))
    assert_well_linked(result)
    assert {row["name"] for row in result["rows"]} == {"no", "ReduceMax#1:1", "after"}


def test_loop_bodies_count_each_iteration(path):
    body = Net("b", i=([], INT64), go=([], BOOL), v=[16, 16])
    result_name = body.op("Tanh", "tanh", body.op("MatMul", "mm", "v", body.weight(16, 16)))
    again = value(body.op("Identity", "keep", "go"), [], BOOL)
    net = Net(x=[16, 16])
    net.op(
        "Loop",
        "loop",
        net.constant(7),
        net.constant(True),
        "x",
        body=body.graph(again, result_name),
    )
    result = run(net.save(path))
    assert_well_linked(result)
    assert (row_named(result, "mm")["calls"], row_named(result, "loop")["calls"]) == (21, 3)
    assert row_named(result, "loop")["inclusive_ns"] == result["accounting"]["layers_ns"]


@pytest.mark.parametrize("named", [True, False])
def test_layers_inside_nested_functions_belong_to_their_own_call(path, named):
    def node(kind, inputs, output, **options):
        return helper.make_node(
            kind, inputs, [output], output + "_node" if named else "", **options
        )

    unit = [node("Conv", ["a", "w"], "c"), node("Relu", ["c"], "r"), node("Sin", ["r"], "s")]
    pair = [
        node("Unit", ["a", "w1"], "left", domain="local"),
        node("Unit", ["a", "w2"], "right", domain="local"),
        node("Sub", ["left", "right"], "out"),
    ]
    net = Net(x=[1, 16, 32, 32])
    x = net.op(
        "Pair", "first", "x", net.weight(256, 16, 1, 1), net.weight(256, 16, 1, 1), domain="local"
    )
    net.op(
        "Pair", "second", x, net.weight(1, 256, 1, 1), net.weight(512, 256, 1, 1), domain="local"
    )
    functions = [function("Unit", ["a", "w"], unit), function("Pair", ["a", "w1", "w2"], pair)]
    result = run(net.save(path, functions=functions))
    assert_well_linked(result)
    convolutions = [row for row in result["rows"] if row["type"] == "Conv"]
    assert [[layer["type"] for layer in row["layers"]] for row in convolutions] == [
        ["Conv", "Pair", "Unit", "Relu"]
    ] * 4
    expected = "second/right_node/c_node" if named else "second/Unit#1/Conv#0"
    assert heaviest(result)["name"] == expected


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": np.random.default_rng(0).random((1, 3, 32, 32), np.float32)}])

    def get_next(self):
        return next(self.batches, None)


@pytest.mark.parametrize("kind", ["QDQ", "QOperator", "dynamic", "float16"])
def test_planted_convolution_is_found_at_lower_precision(cnn, path, kind):
    if kind == "dynamic":
        quantization.quantize_dynamic(cnn, path, weight_type=quantization.QuantType.QUInt8)
    elif kind == "float16":
        onnx.save(convert_float_to_float16(onnx.load(cnn)), path)
    else:
        quantization.quantize_static(
            cnn,
            path,
            Calibration(),
            quant_format=quantization.QuantFormat[kind],
            activation_type=quantization.QuantType.QUInt8,
        )
    result = run(path)
    assert_well_linked(result)
    row = heaviest(result)
    assert row["name"].startswith("/body/block1/conv2") and "Conv" in row["type"]
    assert onnx.load(path).graph.node[place(row)[1]].name == row["name"]
    assert sum("Conv" in row["type"] for row in result["rows"] if row["kind"] == "layer") == 8


def test_a_channels_last_models_own_transposes_are_layers(path):
    net = Net(x=[1, 16, 16, 32])
    x = net.conv("conv", net.op("Transpose", "in", "x", perm=[0, 3, 1, 2]), 32, 32, 3)
    net.op("Transpose", "out", x, perm=[0, 2, 3, 1])
    result = run(net.save(path))
    assert_well_linked(result)
    assert sorted(map(members, result["rows"])) == [["conv"], ["in"], ["out"]]


def test_awkward_names_survive(path):
    names = ['say "hi"', "back\\slash\\n", "new\nline", "层/卷积", "Sin_3"]
    for timer in ([], ["--no-hook"]):
        result = run(chain(*names).save(path), *timer)
        assert_well_linked(result)
        assert sorted(row["name"] for row in result["rows"]) == sorted(names)


def test_nodes_need_not_be_in_order(path):
    net = residual_cnn()
    last = net.nodes[-1].output[0]
    net.nodes.reverse()
    result = run(net.save(path, last))
    assert_well_linked(result)
    assert place(heaviest(result)) == (0, net.index("/body/block1/conv2"))


def test_a_residual_fused_across_cancelled_transposes(path):
    net = Net(x=[1, 20, 24, 32])

    def conv(name, x):
        x = net.conv(name, net.op("Transpose", "", x, perm=[0, 3, 1, 2]), 32, 32, 3)
        return net.op("Transpose", "", x, perm=[0, 2, 3, 1])

    first = net.op("Relu", "relu1", net.op("Add", "bias", conv("conv1", "x"), net.weight(32)))
    conv("conv3", net.op("Relu", "relu2", net.op("Add", "add", conv("conv2", first), first)))
    result = run(net.save(path))
    assert not any(row["kind"] == "unmapped" for row in result["rows"])
    assert not {"add", "relu2"} & set(members(row_named(result, "conv3")))
    for layer in (layer for row in result["rows"] for layer in row["layers"]):
        if layer["type"] != "Transpose":
            expected = [1, 32, 20, 24] if layer["type"] == "Conv" else [1, 20, 24, 32]
            assert layer["outputs"][0]["shape"] == expected


def test_the_body_of_an_expanded_operator_is_linked(path):
    body = Net("b", item=[1, 8, 16, 16])
    net = Net(x=[4, 8, 16, 16])
    items = net.op("SplitToSequence", "split", "x")
    mapped = net.op(
        "SequenceMap", "map", items, body=body.graph(body.conv("conv", "item", 8, 8, 3))
    )
    net.op("SequenceAt", "pick", mapped, net.constant(0))
    result = run(net.save(path))
    assert result["accounting"]["unmapped_ns"] == 0 and row_named(result, "conv")["calls"] == 12
    assert row_named(result, "pick")["layers"][0]["inputs"][0]["shape"] is None


def test_an_expansion_that_works_out_shapes_is_one_row(path):
    net = Net(x=["batch", 8, 4, 4])
    net.op("GroupNormalization", "norm", "x", net.weight(8), net.weight(8), num_groups=2)
    result = run(net.save(path, opset=21))
    assert {row["name"] for row in result["rows"] if row["kind"] != "inserted"} == {"norm"}


def test_unnamed_branches_inside_a_function_are_told_apart(path):
    choice = helper.make_node(
        "If", ["flag"], ["y"], else_branch=branch("e", 16, ""), then_branch=branch("t", 24, "")
    )
    net = Net(x=[8, 64], flag=([], BOOL))
    net.op("Choose", "call", "x", "flag", domain="local")
    result = run(net.save(path, functions=[function("Choose", ["x", "flag"], [choice])]))
    (product,) = [row for row in result["rows"] if row["type"] == "MatMul"]
    assert product["layers"][0]["outputs"][0]["shape"] == [8, 24]


def test_a_spelt_out_norm_shows_what_it_ran_as_and_its_last_result(tmp_path):
    net = Net(x=[1, 8, 32])
    centred = net.op("Sub", "sub", "x", net.op("ReduceMean", "mean", "x", axes=[-1]))
    squares = net.op("Pow", "pow", centred, net.constant(2, np.float32))
    variance = net.op("ReduceMean", "variance", squares, axes=[-1])
    spread = net.op("Sqrt", "sqrt", net.op("Add", "eps", variance, net.constant(1e-5, np.float32)))
    scaled = net.op("Mul", "scale", net.op("Div", "div", centred, spread), net.weight(32))
    net.op("Add", "shift", scaled, net.weight(32))
    file = tmp_path / "norm.opline"
    (row,) = run(net.save(tmp_path / "norm.onnx"), "-o", file)["rows"]
    assert (row["type"], len(row["layers"])) == ("LayerNormalization", 9)
    assert re.search(r"LayerNormalization \(9 layers\) +1x8x32 ", opline("report", file).stdout)
