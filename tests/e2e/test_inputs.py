"""Inputs, made up and given. A model's shapes and loop counts show what it was fed."""

import numpy as np
import onnx
import pytest
from builder import BOOL, INT64, Net, chain, value
from harness import refused, row_named, run
from onnx import TensorProto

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
    net.inputs.append(onnx.helper.make_tensor_sequence_value_info("x", BOOL, None))
    net.op("SequenceLength", "length", "x")
    assert "'x' has the type sequence" in refused("run", net.save(path))
