"""FLOPs, bytes and parameters, and the roof."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from builder import Net, chain, value
from harness import EXPECTED, opline, report, row_named, run, shared
from onnx import TensorProto

pytestmark = pytest.mark.asan

LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


def count_products(file):
    """By ONNX's own shape inference."""
    graph = onnx.shape_inference.infer_shapes(onnx.load(file), data_prop=True).graph
    shapes = {
        info.name: [extent.dim_value for extent in info.type.tensor_type.shape.dim]
        for info in [*graph.input, *graph.value_info, *graph.output]
    }
    return sum(
        2 * math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")  # Every Gemm here has its weights transposed.
    )


@pytest.mark.parametrize(("name", "gigaflops"), [("resnet50", 8.2), ("vgg19", 39.3)])
def test_the_products_of_known_networks(name, gigaflops):
    expected = count_products(LIGHT / f"light_{name}.onnx")
    assert round(expected / 1e9, 1) == gigaflops
    rows = run(LIGHT / f"light_{name}.onnx", runs=1)["rows"]
    products = [row for row in rows if row["type"] in ("Conv", "Gemm")]
    assert sum(row["flops"] for row in products) == pytest.approx(expected, rel=0.01)
    assert sum(row["layers"][0]["flops"] for row in products) == pytest.approx(expected, rel=0.002)
    assert all(row["flops"] is not None and row["bytes"] is not None for row in rows)


def quantized(net, *shape):
    return net.constant(np.ones(shape), np.uint8), net.constant(0.1, "f"), net.constant(0, np.uint8)


# Each has the shape of x, what makes the layer, and its FLOPs and parameters.
OPERATORS = {
    "grouped convolution": (
        [1, 8, 9, 9],
        lambda n: n.op("Conv", "it", "x", n.weight(6, 4, 3, 3), group=2, strides=[2, 2]),
        (2 * 6 * 4 * 4 * 4 * 9, 216),
    ),
    "transposed convolution": (
        [1, 8, 5, 5],
        lambda n: n.op(
            "ConvTranspose", "it", "x", n.weight(8, 3, 2, 2), n.weight(6), group=2, strides=[2, 2]
        ),
        (2 * 8 * 25 * 3 * 4 + 600, 102),
    ),
    "batched product": (
        [2, 1, 5, 7],
        lambda n: n.op("MatMul", "it", "x", n.weight(3, 7, 4)),
        (2 * 2 * 3 * 5 * 4 * 7, 84),
    ),
    "transposed product": (
        [7, 5],
        lambda n: n.op("Gemm", "it", "x", n.weight(4, 7), n.weight(4), transA=1, transB=1),
        (2 * 5 * 4 * 7 + 20, 32),
    ),
    "einsum": (
        [2, 3, 5, 7],
        lambda n: n.op("Einsum", "it", "x", n.weight(1, 3, 4, 7), equation="...ik, ...jk -> ...ij"),
        (2 * 2 * 3 * 5 * 4 * 7, 84),
    ),
    "einsum that is mostly a sum": (
        [8, 8],
        lambda n: n.op("Einsum", "it", "x", n.weight(8, 8), equation="ab,cd->ac"),
        (None, 64),
    ),
    "einsum that sums nothing": (
        [40],
        lambda n: n.op("Einsum", "it", "x", n.weight(50), equation="i,j->ij"),
        (2000, 50),
    ),
    "einsum without an arrow": (
        [4, 5],
        lambda n: n.op("Einsum", "it", "x", n.weight(5, 6), equation="ij,jk"),
        (2 * 4 * 5 * 6, 30),
    ),
    "weight that is stored small": (
        [4, 6],
        lambda n: n.op("Add", "it", "x", n.op("Expand", "", n.weight(6), n.constant([4, 6]))),
        (24, 6),
    ),
    "attention": (
        [1, 2, 5, 8],
        lambda n: n.op("Attention", "it", "x", n.weight(1, 2, 6, 8), n.weight(1, 2, 6, 4)),
        (2 * 5 * 6 * (2 * 8 + 2 * 4 + 5), 144),
    ),
    "attention with projections": (
        [1, 5, 8],
        lambda n: n.op(
            "Attention",
            "it",
            "x",
            n.weight(8, 24),
            n.weight(24),
            num_heads=2,
            domain="com.microsoft",
        ),
        (5 * 24 * (2 * 8 + 1) + 2 * 5 * 5 * (2 * 4 + 2 * 4 + 5), 216),
    ),
    "bidirectional LSTM": (
        [6, 2, 5],
        lambda n: n.op(
            "LSTM",
            "it",
            "x",
            n.weight(2, 12, 5),
            n.weight(2, 12, 3),
            hidden_size=3,
            direction="bidirectional",
        ),
        (6 * 2 * 2 * 3 * (2 * 4 * (5 + 3) + 4 + 9), 192),
    ),
    "LSTM on sequences of their own lengths": (
        [6, 2, 5],
        lambda n: n.op(
            "LSTM",
            "it",
            *(
                "x",
                n.weight(1, 12, 5),
                n.weight(1, 12, 3),
                "",
                n.op("Cast", "", n.constant([4, 1]), to=6),
            ),
            hidden_size=3,
        ),
        (None, 96),
    ),
    "quantized convolution": (
        ([1, 4, 6, 6], TensorProto.UINT8),
        lambda n: n.op(
            "QLinearConv",
            "it",
            "x",
            *quantized(n)[1:],
            *quantized(n, 5, 4, 3, 3),
            *quantized(n)[1:],
        ),
        (2 * 5 * 4 * 4 * 4 * 9, 180),
    ),
    "pool": (
        [1, 3, 8, 8],
        lambda n: n.op("MaxPool", "it", "x", kernel_shape=[3, 3]),
        (3 * 36 * 9, 0),
    ),
    "norm": ([4, 10], lambda n: n.op("LayerNormalization", "it", "x", n.weight(10)), (7 * 40, 10)),
    "broadcast sum": ([4, 1], lambda n: n.op("Add", "it", "x", n.weight(6)), (24, 6)),
    "transpose": ([4, 6], lambda n: n.op("Transpose", "it", "x"), (0, 0)),
    "no rule": ([3, 3], lambda n: n.op("Det", "it", "x"), (None, 0)),
}


@pytest.mark.parametrize("case", OPERATORS)
def test_an_operators_cost(path, case):
    shape, make, expected = OPERATORS[case]
    net = Net(x=shape)
    output = value(make(net), None, shape[1]) if isinstance(shape, tuple) else make(net)
    net.save(path, output, opset=23 if case == "attention" else 17)
    row = row_named(run(path), "it")
    assert (row["flops"], row["parameters"]) == expected
    assert (row["bound"] is None) == (row["flops"] is None) or "quantized" in case


def test_fused_layers_move_only_what_crosses_their_edge(path):
    net = Net(x=[1, 16, 8, 8])
    net.op("Relu", "relu", net.conv("conv", "x", 16, 32, 3))
    row = row_named(run(net.save(path)), "conv")
    assert row["bytes"] == 4 * (16 * 64 + 32 * 16 * 9 + 32 * 64)
    assert row["flops"] == 32 * 64 * (2 * 16 * 9 + 1)
    assert [layer["bytes"] for layer in row["layers"]] == [row["bytes"], 2 * 4 * 32 * 64]
    seconds = row["total_ns"] / 3e9
    assert row["flops_per_second"] == pytest.approx(row["flops"] / seconds)
    assert row["bytes_per_second"] == pytest.approx(row["bytes"] / seconds)
    assert row["intensity"] == pytest.approx(row["flops"] / row["bytes"])


def test_a_lookup_reads_only_its_rows(path):
    net = Net(x=([5], TensorProto.INT64))
    net.op("Gather", "it", net.weight(1000, 8), "x")
    row = row_named(run(net.save(path)), "it")
    assert (row["bytes"], row["parameters"]) == (5 * 8 + 2 * 4 * 5 * 8, 8000)


def test_a_smaller_image_is_made_of_some_pixels(path):
    net = Net(x=[1, 1, 512, 512])
    net.op("Resize", "it", "x", "", "", net.constant([1, 1, 4, 4]))
    assert row_named(run(net.save(path)), "it")["bytes"] == 2 * 4 * 16 + 4 * 8


@pytest.mark.parametrize(("name", "bits"), [("int4", 4), ("int2", 2), ("uint2", 2)])
def test_narrow_weights(path, name, bits):
    net = Net(x=[64, 64])
    kind = getattr(TensorProto, name.upper())
    net.weights.append(onnx.helper.make_tensor("w", kind, [64, 64], bytes(512 * bits), raw=True))
    net.op("Add", "add", "x", net.op("DequantizeLinear", "widen", "w", net.constant(0.1, "f")))
    row = row_named(run(net.save(path, opset=25)), "widen")
    assert row["layers"][0]["inputs"][0]["dtype"] == name
    assert row["weight_bytes"] == 512 * bits + 4


def test_a_narrow_type_that_only_the_runtime_names(path):
    net = Net(x=[64, 64])
    zero = onnx.helper.make_tensor("zero", TensorProto.UINT2, [], bytes(1), raw=True)
    net.weights.append(zero)
    narrow = net.op("QuantizeLinear", "narrow", "x", net.constant(0.1, "f"), "zero")
    net.op("Cast", "widen", narrow, to=TensorProto.FLOAT)
    row = row_named(run(net.save(path, opset=25)), "widen")
    assert (row["layers"][0]["inputs"][0]["dtype"], row["bytes"]) == ("uint2", 1024 + 4 * 4096)


@pytest.mark.parametrize(("kind", "expected"), [(TensorProto.FLOAT6E2M3, 48), (99, None)])
def test_weights_of_a_type_that_no_runtime_has_yet(path, tmp_path, kind, expected):
    net = Net(x=[64])
    net.op("Add", "it", "x", net.weight(64))
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    session = onnxruntime.InferenceSession(net.save(path, value("t0", [64])), options)
    for _ in range(3):
        session.run(None, {"x": np.ones(64, "f")})
    net.weights[0].data_type = kind
    result = report(session.end_profiling(), "--model", net.save(path, value("t0", [64])))
    assert row_named(result, "it")["weight_bytes"] == expected


def test_quantized_weights_count_as_they_are_stored():
    plain, qdq = (
        row_named(run(shared(f"data/models/{name}.onnx")), "/block1/conv1/Conv")
        for name in ("resblock", "resblock_qdq")
    )
    assert qdq["flops"] == pytest.approx(plain["flops"], rel=0.02)
    assert qdq["bytes"] == pytest.approx(plain["bytes"] / 4, rel=0.02)


def test_groups_add_up_their_layers(recording):
    total = sum(row["flops"] for row in report(recording)["rows"])
    for grouping in ("type", "module", "backend", "step"):
        assert sum(row["flops"] for row in report(recording, "--by", grouping)["rows"]) == total
    rows = csv.DictReader(opline("report", recording, "--format", "csv").stdout.splitlines())
    assert sum(int(row["flops"]) for row in rows) == total
    rows = json.loads(opline("report", recording, "--sort", "flops", "--format", "json").stdout)[
        "rows"
    ]
    assert rows == sorted(rows, key=lambda row: -row["flops"])


def test_what_bounds_each_row(path):
    net = Net(big=[256, 256], long=[4 << 20], short=[4])
    outputs = [
        net.op("MatMul", "compute", "big", net.weight(256, 256)),
        net.op("Neg", "memory", "long"),
        net.op("Neg", "overhead", "short"),
    ]
    result = run(net.save(path, *outputs))
    assert [row["name"] for row in result["rows"]] == [row["bound"] for row in result["rows"]]
    row, roof = row_named(result, "compute"), result["roof"]
    at_roof = 1e9 * row["flops"] / roof["flops_per_second"]
    assert row["headroom_ns"] == pytest.approx(max(row["typical_ns"] - at_roof, 0), abs=2)
    assert roof["threads"] == 1


def test_a_run_uses_the_cached_roof_unless_it_is_beaten_or_bad(path, tmp_path):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    for _ in range(20):
        measured = json.loads(
            opline("calibrate", "--threads", 1, "--format", "json", env=env).stdout
        )
        if list(tmp_path.glob("opline/*")):
            break
    else:
        pytest.skip(f"{EXPECTED}the machine is too busy for a roof to be kept")
    assert measured.pop("schema") == "opline.roof/1"
    assert measured["bandwidth"][-1]["level"] == "memory"
    assert run(chain("a").save(path), env=env)["roof"] == measured
    (cached,) = (tmp_path / "opline").iterdir()
    cached.write_text(re.sub(r"(roof_float32_flops) \S+", r"\1 1000000", cached.read_text()))
    net = Net(x=[256, 256])
    net.op("MatMul", "dense", "x", net.weight(256, 256))
    assert run(net.save(tmp_path / "dense.onnx"), env=env)["roof"]["flops_per_second"] > 1e8
    cached.write_text("roof_threads 1\nroof_float32_flops -5\n")
    assert run(path, env=env)["roof"]["flops_per_second"] > 1e8
    assert run(path, env={"XDG_CACHE_HOME": "/dev/null"})["roof"]["threads"] == 1


def test_the_table_of_the_roof(tmp_path):
    table = opline("calibrate", env={"XDG_CACHE_HOME": str(tmp_path)}).stdout
    assert "GFLOP/s" in table and "\nmemory " in table


def test_tied_weights_count_once_in_the_total(path):
    net = Net(i=([8], TensorProto.INT64))
    table = net.weight(100, 16)
    net.op("MatMul", "head", net.op("Gather", "embed", table, "i"), net.op("Transpose", "", table))
    result = run(net.save(path))
    assert [row_named(result, name)["parameters"] for name in ("embed", "head")] == [1600, 1600]
    assert "1.6 k parameters" in opline("run", path, "--runs", 3).stdout


def test_slices_that_became_one_split_read_all_their_parts(path):
    net = Net(x=[3, 16, 16])
    net.op("Sum", "sum", *[net.op("Gather", f"part{i}", "x", net.constant(i)) for i in range(3)])
    rows = [row for row in run(net.save(path))["rows"] if row["name"].startswith("part")]
    assert sum(row["bytes"] for row in rows) >= 2 * 4 * 3 * 16 * 16


def test_parameters_behind_a_long_chain_of_constants_are_unknown(path):
    net = Net(x=[8])
    x, constant = "x", net.weight(8)
    for i in range(200):
        constant = net.op("Sin", f"constant{i}", constant)
        x = net.op("Add", f"add{i}", x, constant)
    result = run(net.save(path))
    assert [row_named(result, name)["parameters"] for name in ("add3", "add199")] == [8, None]
