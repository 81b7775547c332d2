"""The costs of the operators that language models are exported with."""

import numpy as np
import pytest
from builder import INT64, Net, value
from harness import opline, row_named, run
from onnx import TensorProto, helper

pytestmark = pytest.mark.asan

MICROSOFT = {"domain": "com.microsoft"}
INT32 = TensorProto.INT32
POSITIONS = 32768


def costs(result, name="it"):
    row = row_named(result, name)
    return row["flops"], row["bytes"], row["parameters"]


def zeros(net, *shape, dtype="f"):
    return net.constant(np.zeros(shape, dtype))


def rotations(net):
    return zeros(net, POSITIONS, 32), zeros(net, POSITIONS, 32)


@pytest.mark.parametrize(("shape", "tokens"), [([1, 8, 1, 64], 1), ([1, 3, 512], 3)])
@pytest.mark.parametrize("domain", ["", "com.microsoft"])
def test_a_rotation_reads_its_tokens_rows(path, domain, shape, tokens):
    net = Net(x=shape, position_ids=([1, tokens], INT64))
    tables = rotations(net)
    inputs = ["position_ids", *tables] if domain else [*tables, "position_ids"]
    heads = {"num_heads": 8} if len(shape) == 3 else {}
    net.op("RotaryEmbedding", "it", "x", *inputs, domain=domain, **heads)
    assert costs(run(net.save(path, opset=23))) == (3 * 512 * tokens, 4360 * tokens, 0)


def test_embeddings_with_a_norm(path):
    net = Net(ids=([1, 16], INT32))
    weights = [zeros(net, 8000, 128), zeros(net, 512, 128), "", net.weight(128), net.weight(128)]
    y, _ = net.op_with_outputs(2, "EmbedLayerNormalization", "it", "ids", "", *weights, **MICROSOFT)
    assert costs(run(net.save(path, y))) == (8 * 16 * 128, 25_664, (8000 + 512 + 2) * 128)


@pytest.mark.parametrize(("kind", "width"), [(TensorProto.INT4, 1024), (TensorProto.UINT8, 512)])
def test_a_quantized_lookup(path, kind, width):
    net = Net(ids=([1, 1], INT64))
    net.weights.append(helper.make_tensor("table", kind, [4000, width], bytes(4000 * 512), True))
    inputs = "table", "ids", zeros(net, 4000, 32)
    net.op("GatherBlockQuantized", "it", *inputs, block_size=32, **MICROSOFT)
    assert costs(run(net.save(path, opset=21))) == (2 * 1024, 4744, 4000 * 1024)


def test_a_packed_table_that_is_tied_to_the_head(path):
    net = Net(ids=([1, 1], INT64))
    packed, scales = zeros(net, 1000, 2, 16, dtype=np.uint8), net.weight(1000, 2)
    table = net.op("Reshape", "tie", packed, net.constant([1000, 32]))
    x = net.op("GatherBlockQuantized", "it", table, "ids", scales, block_size=32, **MICROSOFT)
    net.op("MatMulNBits", "head", x, packed, scales, K=64, N=1000, block_size=32, **MICROSOFT)
    result = run(net.save(path))
    assert [costs(result, name)[2] for name in ("it", "head")] == [64_000, 64_000]
    assert "64 k parameters" in opline("run", path, "--runs", 3).stdout.replace("64.0", "64")


def test_a_lookup_in_a_table_that_is_dequantized(path):
    net = Net(ids=([2], INT64), table=([8000, 256], TensorProto.INT8))
    scale = net.constant(0.1, "f"), net.constant(0, np.int8)
    table = net.op("DequantizeLinear", "widen", "table", *scale)
    rows = net.op("QuantizeLinear", "narrow", net.op("Gather", "it", table, "ids"), *scale)
    result = run(net.save(path, value(rows, None, TensorProto.INT8)))
    assert costs(result)[1] == pytest.approx(2 * 8 + 2 * 2 * 256, abs=10)


@pytest.mark.parametrize("tokens", [1, 4])
def test_a_token_takes_some_experts(path, tokens):
    net = Net(x=[tokens, 64], router=[tokens, 32])
    experts = zeros(net, 32, 128, 64), "", zeros(net, 32, 64, 128)
    net.op("MoE", "it", "x", "router", *experts, k=2, activation_type="relu", **MICROSOFT)
    weights = 2 * 128 * 64
    flops = tokens * (2 * (2 * weights + 128 + 2 * 64) + 5 * 32)
    # Several tokens may or may not choose the same ones.
    moved = 4 * (2 * weights + 2 * 64 + 32) if tokens == 1 else None
    assert costs(run(net.save(path))) == (flops, moved, 32 * weights)


def test_quantized_experts(path):
    net = Net(x=[1, 64], router=[1, 8])
    first = zeros(net, 8, 256, 32, dtype=np.uint8), net.weight(8, 256), ""
    second = zeros(net, 8, 64, 64, dtype=np.uint8), net.weight(8, 64)
    options = {"k": 2, "activation_type": "swiglu", "swiglu_fusion": 1, "expert_weight_bits": 4}
    net.op("QMoE", "it", "x", "router", *first, *second, **options, **MICROSOFT)
    weights = 3 * 128 * 64
    assert costs(run(net.save(path))) == (
        2 * (2 * weights + 4 * 128 + 2 * 64) + 5 * 8,
        2 * (weights // 2 + 4 * (256 + 64)) + 4 * (2 * 64 + 8),
        8 * weights,
    )


def attention(net, name, inputs, lengths, *more, **options):
    options = {"num_heads": 8, "kv_num_heads": 2, **options, **MICROSOFT}
    return net.op_with_outputs(3, "GroupQueryAttention", name, *inputs, *lengths, *more, **options)


def fixed_lengths(net, total):
    return net.constant([total - 1], np.int32), net.constant(total, np.int32)


def lengths_from_mask(net):
    ones = net.op("ReduceSum", "ones", "attention_mask", net.constant([1]), keepdims=0)
    last = net.op("Sub", "last", ones, net.constant([1]))
    width = net.op("Gather", "width", net.op("Shape", "shape", "attention_mask"), net.constant(1))
    return [net.op("Cast", "", length, to=INT32) for length in (last, width)]


def scores(queries, keys):
    return queries * keys * 8 * (2 * 2 * 64 + 5)


def test_grouped_attention_over_a_prompt(path):
    net = Net(qkv=[1, 16, 768], keys=[1, 2, 0, 64], values=[1, 2, 0, 64])
    outputs = attention(net, "it", ["qkv", "", "", "keys", "values"], fixed_lengths(net, 16))
    moved = 4 * 16 * (768 + 512 + 2 * 128) + 8
    assert costs(run(net.save(path, *outputs))) == (scores(16, 16), moved, 0)


def decoding(capacity, **more):
    cache = [1, 2, capacity, 64]
    net = Net(q=[1, 1, 512], k=[1, 1, 128], v=[1, 1, 128], keys=cache, values=cache, **more)
    return net, ["q", "k", "v", "keys", "values"]


def test_grouped_attention_that_rotates(path):
    net, inputs = decoding(31)
    outputs = attention(net, "it", inputs, fixed_lengths(net, 32), *rotations(net), do_rotary=1)
    assert costs(run(net.save(path, *outputs))) == (scores(1, 32) + 3 * 640, 69_896, 0)


@pytest.mark.parametrize(("window", "keys"), [(-1, 32), (8, 8)])
def test_only_the_filled_part_of_a_cache_counts(path, window, keys):
    net, inputs = decoding(4096, attention_mask=([1, 32], INT64))
    outputs = attention(net, "it", inputs, lengths_from_mask(net), local_window_size=window)
    moved = 4 * (2 * 512 + 2 * 128 + keys * 2 * 128) + 8
    assert costs(run(net.save(path, *outputs))) == (scores(1, keys), moved, 0)


def test_a_cache_that_is_filled_to_an_unknown_length(path, tmp_path):
    net, inputs = decoding(4096, last=([1], INT32), total=([1], INT32))
    outputs = attention(net, "it", inputs, ["last", "total"])
    given = []
    for name, length in (("last", 31), ("total", 32)):
        np.save(tmp_path / name, np.int32([length]))
        given += ["--input", f"{name}={tmp_path / name}.npy"]
    assert costs(run(net.save(path, *outputs), *given)) == (None, None, 0)


def test_a_programs_positions_decide_no_shape(python, path):
    net, inputs = decoding(31, position_ids=([1, 1], INT64))
    more = *rotations(net), "position_ids"
    y, *caches = attention(net, "it", inputs, fixed_lengths(net, 32), *more, do_rotary=1)
    net.save(path, net.op("MatMul", "after", y, net.weight(512, 4)), *caches)
    script = """
    session = ort.InferenceSession(path, options)
    feed = {one.name: np.ones(one.shape, "f") for one in session.get_inputs()}
    feed["position_ids"] = np.int64([[31]])
    for _ in range(4): session.run(None, feed)
    """
    result = python(path, script)
    assert (costs(result)[0], costs(result, "after")[0]) == (scores(1, 32) + 3 * 640, 2 * 512 * 4)


def test_a_cache_is_written_in_place(path):
    net = Net(cache=[1, 2, 4096, 64], new=[1, 2, 1, 64])
    net.op("TensorScatter", "it", "cache", "new", net.constant([5]))
    assert costs(run(net.save(path, opset=24))) == (0, 2 * 4 * 128 + 8, 0)


def test_linear_attention_and_its_convolution(path):
    net = Net(q=[1, 5, 64], k=[1, 5, 32], v=[1, 5, 16], x=[1, 6, 5])
    options = {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear", **MICROSOFT}
    outputs = net.op_with_outputs(2, "LinearAttention", "it", "q", "k", "v", **options)
    weight = net.weight(6, 1, 4)
    outputs += net.op_with_outputs(2, "CausalConvWithState", "conv", "x", weight, **MICROSOFT)
    result = run(net.save(path, *outputs))
    assert (costs(result)[0], costs(result, "conv")[0]) == (2 * 5 * (2 + 4) * 16 * 8, 2 * 30 * 4)


def test_the_inputs_of_a_cache_are_pooled(path):
    caches = {f"past.{i}.{kind}": [1, 4] for i in range(12) for kind in ("key", "value")}
    net = Net(x1=[1, 4], **caches, **{"past.12.key": [1, 1]})
    net.op("Sum", "sum", *[one.name for one in net.inputs])
    table = opline("run", net.save(path), "--runs", 3, env={"COLUMNS": "120"}).stdout
    assert "x1=1x4 past.*=1x4 (×24) past.12.key=1x1\n" in table
