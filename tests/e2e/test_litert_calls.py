"""TFLite models that are more than fixed tensors in and out: state, sizes and signatures."""

import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from harness import opline, refused, report, row_named, run
from test_litert import benchmark_log
from tflite_builder import TYPES, Net

pytestmark = pytest.mark.asan

each_backend = pytest.mark.parametrize("backend", ["xnnpack", "cpu"])


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.tflite"


def output_shape(result, name):
    return row_named(result, name)["layers"][0]["outputs"][0]["shape"]


def typed(net, tensor, dtype):
    net.graph.tensors[tensor].type = TYPES[dtype]
    return tensor


def sign(net, key, subgraph=0):
    """Its inputs are called in0, in1 and so on."""
    signature = schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = key, subgraph
    for side, prefix in (("inputs", "in"), ("outputs", "out")):
        tensors = enumerate(getattr(net.model.subgraphs[subgraph], side))
        setattr(signature, side, [schema.TensorMapT(f"{prefix}{i}", one) for i, one in tensors])
    net.model.signatureDefs = [*(net.model.signatureDefs or []), signature]


def difference(a, b, *flags):
    result = opline("diff", a, b, "--rounds", 2, "--format", "json", *flags)
    return json.loads(result.stdout)["outputs"]["largest_absolute_difference"]


def variable(net, name, shape):
    tensor = net.tensor(name, shape)
    net.graph.tensors[tensor].isVariable = True
    return tensor


@each_backend
def test_an_lstm_with_variable_tensors(model, backend):
    net = Net([1, 6, 8])
    weights = [net.weight(16, width) for width in (8, 16) for _ in range(4)]
    biases = [net.weight(16) for _ in range(4)]
    state = [variable(net, name, [1, 16]) for name in ("hidden", "cell")]
    inputs = [net.input, *weights, -1, -1, -1, *biases, -1, -1, *state, -1, -1, -1, -1]
    kind, options = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
    x = net.op(kind, "lstm", inputs, [1, 6, 16], options, fusedActivationFunction=4)
    net.graph.operators[-1].intermediates = [net.tensor(f"inner{i}", [0]) for i in range(5)]
    net.dense("head", x, 4)
    before = net.save(model).read_bytes()
    result = run(model, "--backend", backend)
    assert {row["name"] for row in result["rows"]} == {"lstm", "head"}
    assert row_named(result, "lstm")["calls"] == 3 and model.read_bytes() == before
    assert difference(model, model, "--b-backend", backend) < 1e-5


def selecting(limit=0.5):
    """Gives the places of the values above the limit, twice those values, and the sum of all."""
    net = Net([8])
    above = typed(
        net, net.op("GREATER", "above", [net.input, net.constant([limit], "float32")]), "bool"
    )
    places = typed(net, net.op("WHERE", "places", [above], [1, 1]), "int64")
    picked = net.op("GATHER_ND", "picked", [net.input, places], [1])
    twice = net.op("ADD", "twice", [picked, picked], None, "Add")
    total = net.op("SUM", "total", [net.input, net.constant([0])], [1], "Reducer", keepDims=True)
    net.graph.outputs = [places, twice, total]
    return net


@each_backend
@pytest.mark.parametrize("is_signed", [False, True])
def test_outputs_that_are_sized_in_the_run(model, backend, is_signed):
    net = selecting()
    if is_signed:
        sign(net, "serve")
    net.save(model)
    for values, count in (("0,1,0,1,1,0,0,0", 3), ("0", 0)):
        result = run(model, "--backend", backend, "--input", f"x={values}")
        assert output_shape(result, "places") == [count, 1]
        assert result["runs"]["count"] == 3
        if count > 0:
            assert (output_shape(result, "twice"), row_named(result, "twice")["flops"]) == ([3], 3)
    assert "decide the size of what 'places' gives" in run(model)["warnings"][0]


def test_outputs_that_are_sized_in_the_run_are_compared(model):
    first, second = selecting(), selecting()
    first.graph.outputs = second.graph.outputs = first.graph.outputs[:1]
    second.model.operatorCodes[0].builtinCode = schema.BuiltinOperator.LESS
    second.model.operatorCodes[0].deprecatedBuiltinCode = schema.BuiltinOperator.LESS
    files = first.save(model), second.save(model.with_name("less.tflite"))
    assert difference(*files, "--input", "x=0,0,0,0,1,1,1,1") == 4


@each_backend
def test_layers_that_change_state_are_not_folded(model, backend):
    net = Net([1, 65536])
    handle = net.op("VAR_HANDLE", "handle", [], [1], "VarHandle", container="", sharedName="state")
    typed(net, handle, "resource")

    def assign(value):
        net.op("ASSIGN_VARIABLE", "", [handle, value])
        net.graph.operators[-1].outputs = []

    assign(net.input)
    old = net.op("READ_VARIABLE", "old", [handle], [1, 65536])
    new = net.op("ADD", "new", [old, net.input], None, "Add")
    assign(new)
    net.op("LOGISTIC", "level", [new])
    result = run(net.save(model), "--backend", backend)
    assert {layer["reason"] for layer in result["removed"]} <= {"eliminated"}
    assert "Add" in row_named(result, "new")["steps"][0]["name"].title()
    assert result["accounting"]["unmapped_ns"] == 0 and result["warnings"] == []


def custom(net, code, name, inputs, settings):
    net.op("CUSTOM", name, inputs)
    net.graph.tensors[-1].shape = []
    net.model.operatorCodes[-1].customCode = code
    net.graph.operators[-1].customOptions = np.frombuffer(flexbuffers.Dumps(settings), np.uint8)


def test_a_custom_operators_outputs_are_no_scalars(model, file):
    net = Net([1, 100, 4])
    scores = net.dense("scores", net.input, 3)
    settings = {"max_detections": 10, "max_classes_per_detection": 1, "num_classes": 2}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
    settings |= {f"{axis}_scale": 5.0 for axis in "xyhw"}
    kind = "TFLite_Detection_PostProcess"
    custom(
        net,
        kind,
        "found",
        [net.input, scores, net.constant(np.ones((100, 4)), "float32")],
        settings,
    )
    net.graph.outputs.extend(net.tensor(f"more{i}", []) for i in range(3))
    result = run(net.save(model))
    assert output_shape(result, "found") == [1, 10, 4] and row_named(result, "scores")["flops"] > 0
    file.write_text(benchmark_log((kind, "[found]:1")))
    assert output_shape(report(file, "--model", model), "found") is None


@pytest.mark.parametrize("code", ["Unheard", "FlexErf"])
def test_a_missing_operator_is_named(model, code):
    net = Net([4])
    custom(net, code, "ours", [net.input], {})
    message = refused("run", net.save(model), status=3)
    assert "benchmark_model" in message and "--shape" not in message
    assert "cannot add custom operators" in refused("run", model, "--custom-ops", model)


def test_inputs_without_names_are_told_apart(model):
    net = Net([4, 8])
    net.graph.inputs.append(net.tensor("", [8]))
    net.graph.tensors[net.input].name = ""
    net.op("ADD", "add", net.graph.inputs, None, "Add")
    result = run(net.save(model), "--input", "input1=2")
    assert result["source"]["properties"]["inputs"] == "input0=4x8 input1=8"


def test_strings_are_fed(model, tmp_path):
    net = Net([3])
    other = net.tensor("y", [3], "string")
    net.graph.inputs = [typed(net, net.input, "string"), other]
    same = typed(net, net.op("EQUAL", "same", [net.input, other]), "bool")
    places = typed(net, net.op("WHERE", "places", [same], [1, 1]), "int64")
    typed(net, net.op("GATHER_ND", "picked", [net.input, places], [1]), "string")
    assert output_shape(run(net.save(model)), "picked") == [3]
    np.save(tmp_path / "x.npy", np.array(["cat", "horse", "cat"]))
    result = run(model, "--input", f"x={tmp_path}/x.npy", "--input", "y=cat")
    assert output_shape(result, "picked") == [2]


@each_backend
def test_a_signature_is_chosen(model, backend):
    net = Net([16, 32])
    net.dense("wide", net.input, 8)
    net.op("TANH", "squash", [net.dense("narrow", net.subgraph("second", [1, 32]), 8)])
    sign(net, "decode", 1)
    sign(net, "prefill")
    result = run(net.save(model), "--backend", backend)
    assert [row["name"] for row in result["rows"]] == ["wide"]
    assert "only 'prefill' was run; choose with --signature" in result["warnings"][0]

    result = run(model, "--backend", backend, "--signature", "decode", "--input", "in0=2")
    assert {row["name"]: row["id"] for row in result["rows"]} == {"narrow": "1:0", "squash": "1:1"}
    assert [(one["name"], one["reason"]) for one in result["removed"]] == [("wide", "not run")]
    properties = result["source"]["properties"]
    assert (properties["signature"], properties["inputs"]) == ("decode", "x=1x32")
    assert row_named(result, "narrow")["flops"] == 8 * (2 * 32 + 1) and result["warnings"] == []

    flags = ["--signature", "prefill", "--b-signature", "decode", "--rounds", 2]
    assert "squash" in opline("diff", model, model, *flags).stdout
    assert "one of decode, prefill" in refused("run", model, "--signature", "encode")
    assert "first subgraph" in refused("run", model, "--signature", "decode", "--runtime", "onert")
