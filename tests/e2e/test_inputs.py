"""Inputs, made up and given. A model's shapes and loop counts show what it was fed."""

import json

import numpy as np
import pytest
from builder import FLOAT, INT64, Net, chain, value
from harness import opline, refused, row_named, run
from onnx import TensorProto, helper

pytestmark = pytest.mark.asan


def output_shape(result, name):
    return row_named(result, name)["layers"][0]["outputs"][0]["shape"]


def echo(path, shape, dtype=TensorProto.FLOAT):
    """Makes a tensor whose shape is the input's values."""
    net = Net(x=(shape, dtype))
    flat = net.op("Reshape", "flat", net.op("Cast", "cast", "x", to=INT64), net.constant([-1]))
    net.op("ConstantOfShape", "echo", flat)
    return net.save(path)


def test_batch_defaults_to_one_and_other_dimensions_must_be_given(path):
    chain("sin", shape=["batch", "seq len", "width"]).save(path)
    assert "add --dim 'seq len=N' --dim width=N" in refused("run", path)
    assert output_shape(run(path, "--dim", "seq len=5", "--dim", "width=7"), "sin") == [1, 5, 7]
    assert output_shape(run(path, "--shape", "x=2x3x4"), "sin") == [2, 3, 4]


def test_dimensions_without_names_need_a_shape(path):
    assert "--shape x=1x3xNxN" in refused(
        "run", chain("sin", shape=[None, 3, None, None]).save(path)
    )


def test_one_inputs_shape_settles_anothers(path):
    net = Net(a=["n", "seq"], b=["n", "seq"])
    net.op("Concat", "both", "a", "b", axis=1)
    assert output_shape(run(net.save(path), "--shape", "a=2x5"), "both") == [2, 10]
    assert "against --dim seq=6" in refused("run", path, "--shape", "a=2x5", "--dim", "seq=6")


def test_token_ids_fit_their_table_and_masks_let_all_through(path):
    net = Net(words=([1, 500], INT64), attention_mask=([1, 500], INT64))
    ids = net.op("Unsqueeze", "lift", "words", net.constant([0]))
    embedded = net.op("Gather", "embed", net.weight(5, 4), ids)
    distinct = value(net.op("Unique", "distinct", "words"), dtype=INT64)
    kept = value(net.op("NonZero", "kept", "attention_mask"), dtype=INT64)
    result = run(net.save(path, embedded, distinct, kept))
    assert output_shape(result, "distinct") == [5]
    assert output_shape(result, "kept") == [2, 500]


@pytest.mark.parametrize(
    "dtype", ["FLOAT16", "BFLOAT16", "DOUBLE", "INT8", "UINT8", "INT32", "UINT64", "BOOL"]
)
def test_every_numeric_type_is_fed(path, dtype):
    echo(path, [2], getattr(TensorProto, dtype))
    number = 1 if dtype == "BOOL" else 3
    assert output_shape(run(path, "--input", f"x={number}"), "echo") == [number, number]
    assert run(path)["runs"]["count"] == 3


def test_strings_are_fed(path):
    net = Net(x=([3], TensorProto.STRING))
    result = run(net.save(path, value(net.op("Identity", "copy", "x"), [3], TensorProto.STRING)))
    assert row_named(result, "copy")["layers"][0]["inputs"][0]["dtype"] == "string"


@pytest.mark.parametrize("dtype", ["<f4", "<f8", ">f4", "<f2", "<i8", "|u1"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_files_are_read_as_numpy_meant_them(path, tmp_path, dtype, order):
    np.save(tmp_path / "x.npy", np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order))
    result = run(echo(path, ["rows", "columns"]), "--input", f"x={tmp_path}/x.npy")
    assert output_shape(result, "echo") == [1, 2, 3, 4, 5, 6]


def test_weights_listed_as_inputs_keep_their_values(path):
    net = Net(x=[1])
    size = net.constant([4, 5])
    net.inputs.append(value(size, [2], INT64))
    net.op("Expand", "expand", "x", size)
    assert output_shape(run(net.save(path)), "expand") == [4, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shape", "x=1x4"], "the shape that the model declares: batch x 8"),
        (["--shape", "x=1x8x1"], "cannot have the shape 1x8x1"),
        (["--shape", "x=1xeight"], "is not a shape"),
        (["--shape", "y=1x8"], "no input 'y'"),
        (["--shape", "1x8"], "lacks a '='"),
        (["--dim", "seq=4"], "it has: batch"),
        (["--dim", "batch=-1"], "is not a size"),
        (["--dim", "batch=999999999999999"], "limit of 2 GiB"),
        (["--input", "x=absent.npy"], "a .npy file or a number"),
    ],
)
def test_wrong_options_are_refused(path, options, message):
    assert message in refused("run", chain("sin", shape=["batch", 8]).save(path), *options)


def test_wrong_files_are_refused(path, tmp_path):
    echo(path, [2], INT64)
    file = tmp_path / "x.npy"

    def error():
        return refused("run", path, "--input", f"x={file}")

    np.save(file, np.array([1.5, 2]))
    assert "cannot hold 1.5" in error()
    file.write_bytes(file.read_bytes()[:-1])
    assert "cut off" in error()
    np.save(file, np.ones(3))
    assert "cannot have the shape 3" in error()
    np.save(file, np.array(["a", "b"]))
    assert "plain numbers" in error()


def test_inputs_that_cannot_be_made_are_named(path):
    net = Net()
    scores = helper.make_map_type_proto(INT64, helper.make_tensor_type_proto(FLOAT, []))
    net.inputs.append(helper.make_value_info("x", scores))
    net.op("Identity", "copy", "x")
    assert "'x' has the type map" in refused("run", net.save(path))


@pytest.mark.parametrize(
    ("shape", "given"),
    [([3], "4,1,2"), (["n"], "[4, 1, 2]"), (["batch", "n"], "4,1,2"), (None, "4,true,2.0")],
)
def test_a_list_gives_values_and_the_open_size(path, shape, given):
    assert output_shape(run(echo(path, shape), "--input", f"x={given}"), "echo") == [4, 1, 2]


def test_a_list_must_fit(path):
    echo(path, ["n", 2], INT64)
    assert run(path, "--input", "x=1,2,3,4")["source"]["properties"]["inputs"] == "x=2x2"
    assert "3 values, but the input's shape is ?x2" in refused("run", path, "--input", "x=1,2,3")
    assert "cannot hold 0.5" in refused("run", path, "--input", "x=1,0.5")


def with_extent(path, formula):
    net = Net(x=[1, "new"], cache=["batch", "past"], mask=[1, formula])
    return net.save(path, *(net.op("Sin", f"of_{name}", name) for name in ("x", "cache", "mask")))


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ("past + new", 13),
        ("new-past", 3),
        ("batch*(past + 1)", 6),
        ("2*new - past//2", 14),
        ("floor(past/2 - 1/2) + 1", 3),
        ("Max(1, new % past)**2", 9),
    ],
)
def test_a_dimension_follows_from_its_formula(path, formula, size):
    result = run(with_extent(path, formula), "--dim", "past=5", "--shape", "x=1x8")
    assert output_shape(result, "of_mask") == [1, size]


def test_a_formula_asks_for_its_symbols(path):
    sizes = ["--dim", "past=5", "--dim", "new=8"]
    assert "add --dim new=N --dim past=N," in refused("run", with_extent(path, "past + new"))
    assert output_shape(run(path, *sizes, "--dim", "past + new=2"), "of_mask") == [1, 2]
    assert "add --dim extra=N," in refused("run", with_extent(path, "new + extra"), *sizes)
    assert output_shape(run(path, *sizes, "--dim", "extra=2"), "of_mask") == [1, 10]
    assert "add --dim new-tokens=N," in refused("run", with_extent(path, "new-tokens"), *sizes)
    assert "negative" in refused("run", with_extent(path, "past - new"), *sizes)


def test_formulas_follow_a_sweep(path):
    flags = ["--sweep", "past=2,30", "--dim", "new=1", "--rounds", 2, "--format", "json"]
    net = Net(x=["new"], cache=["past"], mask=["past + new"])
    net.op("Mul", "apply", net.op("Concat", "join", "cache", "x", axis=0), "mask")
    assert "apply" in opline("tune", net.save(path), *flags).stdout


def test_strings_are_given(path, tmp_path):
    net = Net(x=(["n"], TensorProto.STRING))
    words = {"keys_strings": ["a, b", "größe€𝄞", "7"], "values_int64s": [2, 3, 4]}
    sizes = net.op("LabelEncoder", "look_up", "x", domain="ai.onnx.ml", default_int64=1, **words)
    net.op("ConstantOfShape", "echo", sizes)
    model = helper.make_model(
        net.graph(net.nodes[-1].output[0]),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 2)],
        ir_version=8,
    )
    path.write_bytes(model.SerializeToString())

    def fed(*options):
        return output_shape(run(path, *options), "echo")

    assert fed("--dim", "n=2", "--input", "x=a, b") == [2, 2]
    assert fed("--dim", "n=1", "--input", "x=7") == [4]
    texts = np.array(["7", "größe€𝄞", "", "a, b"])
    for array in (texts, texts.astype(">U9"), np.char.encode(texts, "utf-8")):
        np.save(tmp_path / "x.npy", array)
        assert fed("--input", f"x={tmp_path}/x.npy") == [4, 3, 1, 2]
    np.save(tmp_path / "x.npy", np.ones(2))
    assert "array of strings" in refused("run", path, "--input", f"x={tmp_path}/x.npy")


def echo_of_sequence(path):
    net = Net()
    net.inputs.append(helper.make_tensor_sequence_value_info("x", INT64, ["n"]))
    net.op("ConstantOfShape", "echo", net.op("ConcatFromSequence", "join", "x", axis=0))
    return net.save(path)


def test_sequences_are_fed(path):
    def fed(*options):
        return output_shape(run(path, *options), "echo")

    assert "--dim n=N" in refused("run", echo_of_sequence(path))
    assert fed("--input", "x=2,3") == [2, 3]
    assert fed("--dim", "x.length=3", "--dim", "n=1", "--input", "x=2") == [2, 2, 2]
    assert fed("--input", "x[0]=2,3", "--input", "x[1]=[4]") == [2, 3, 4]
    assert "no input 'x[2]'" in refused("run", path, "--dim", "x.length=2", "--input", "x[2]=1")
    assert "cannot have 0 tensors" in refused("run", path, "--dim", "x.length=0")
    flags = ["--input", "x[0]=2,3", "--input", "x[1]=[4]", "--rounds", 2, "--format", "json"]
    outputs = json.loads(opline("diff", path, path, *flags).stdout)["outputs"]
    assert outputs["largest_difference"] == 0


@pytest.mark.parametrize("is_sequence", [False, True])
def test_an_optional_input_is_fed_only_if_it_is_named(path, is_sequence):
    net = Net()
    content = helper.make_tensor_type_proto(FLOAT, [2])
    content = helper.make_sequence_type_proto(content) if is_sequence else content
    net.inputs.append(helper.make_value_info("x", helper.make_optional_type_proto(content)))
    has = net.op("Cast", "cast", net.op("OptionalHasElement", "has", "x"), to=INT64)
    net.op("ConstantOfShape", "echo", net.op("Reshape", "flat", has, net.constant([1])))
    assert output_shape(run(net.save(path)), "echo") == [0]
    assert output_shape(run(path, "--shape", "x=2"), "echo") == [1]
    assert output_shape(run(path, "--input", "x=1,2"), "echo") == [1]
