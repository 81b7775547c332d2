"""TFLite files, on LiteRT's wheel and with other tools' profiles."""

import json
import random

import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import members, opline, refused, report, row_named, run, shared
from hosts import LENIENT, host
from network import finish
from tflite_builder import Net, cnn, encoder

pytestmark = pytest.mark.asan

BACKENDS = ["xnnpack", "cpu"]


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.tflite"


def linked_share(result):
    account = result["accounting"]
    known = account["layers_ns"] + account["inserted_ns"]
    return known / (known + account["unmapped_ns"])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["micro_speech_quantized", "mobilenet_v2_quantized_1x3x224x224"])
def test_public_models_are_read_and_linked(name, backend):
    file = shared(f"data/models/{name}.tflite")
    result = run(file, "--backend", backend)
    assert linked_share(result) >= 0.95 and result["warnings"] == []
    stored = schema.ModelT.InitFromPackedBuf(file.read_bytes())
    graph = stored.subgraphs[0]
    layers = [layer for row in result["rows"] for layer in row["layers"]]
    assert len(layers) + len(result["removed"]) == len(graph.operators)
    for layer in layers:
        operator = graph.operators[layer["index"]]
        code = stored.operatorCodes[operator.opcodeIndex]
        number = max(code.builtinCode, code.deprecatedBuiltinCode)
        assert getattr(schema.BuiltinOperator, layer["type"]) == number
        output = graph.tensors[operator.outputs[0]]
        assert layer["outputs"][0]["shape"] == list(output.shape)
        assert layer["attributes"]["output_scale"] == pytest.approx(output.quantization.scale[0])


def test_a_model_that_the_runtime_refuses():
    message = refused("run", shared("data/models/person_detect.tflite"), status=3)
    assert "quantized_dimension" in message


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("heavy", "stored"), [(0, "float32"), (3, "float32"), (2, "float16")])
def test_the_heavy_operator_is_found_at_its_index(model, backend, heavy, stored):
    net = cnn(heavy, stored)
    result = run(net.save(model), "--backend", backend, runs=10)
    top = max(result["rows"], key=lambda row: row["per_run"]["median_ns"])
    assert top["id"] == f"0:{net.names.index(f'block{heavy}/wide')}"
    assert top["link"] == ("exact" if backend == "cpu" else "inferred")
    assert (top["flops"], top["parameters"]) == (
        32 * 32 * 32 * (2 * 81 * 32 + 1),
        81 * 32 * 32 + 32,
    )
    assert linked_share(result) >= 0.95 and result["warnings"] == []


def test_what_the_delegate_took_fused_and_left(model):
    result = run(cnn().save(model))
    assert [row["name"] for row in result["rows"] if row["backend"] == "CPU"] == ["middle/norm"]
    assert row_named(result, "middle/norm")["link"] == "exact"
    assert members(row_named(result, "stem/conv")) == ["stem/conv", "stem/pad", "stem/relu"]
    attributes = row_named(result, "stem/conv")["layers"][0]["attributes"]
    assert (attributes["padding"], attributes["stride_w"], attributes["dilation_h_factor"]) == (
        "VALID",
        1,
        1,
    )
    assert "1 layer on CPU, 26 layers on XNNPACK" in opline("run", model, "--runs", 3).stdout


@pytest.mark.parametrize("stored", ["float32", "int8"])
def test_attention_and_rewritten_operators(model, stored):
    result = run(encoder(stored).save(model), runs=10)
    assert linked_share(result) >= 0.95
    rows = sorted(result["rows"], key=lambda row: -row["per_run"]["median_ns"])
    products = [row["name"].split("/")[1] for row in rows if row["type"] == "FULLY_CONNECTED"]
    assert set(products[:4]) == {"up", "down"} and len(products) == 10
    assert members(row_named(result, "block0/mean")) == ["block0/mean", "block0/square"]
    assert row_named(result, "block0/scores")["flops"] == 2 * 64 * 64 * 128


def test_a_later_operator_can_run_before_one_that_fell_back(model):
    net = Net([1, 32, 32, 32])
    first = net.conv("first", net.input, 32, 3)
    after = net.conv("after", net.op("L2_NORMALIZATION", "norm", [first], None, "L2Norm"), 32, 3)
    net.op("ADD", "add", [after, net.conv("heavy", first, 32, 11)], None, "Add")
    result = run(net.save(model), runs=10)
    assert max(result["rows"], key=lambda row: row["per_run"]["median_ns"])["name"] == "heavy"
    assert linked_share(result) == 1


def test_another_batch_has_no_cost_of_the_stored_one(model):
    cnn(signature=[-1]).save(model)
    assert row_named(run(model), "stem/conv")["flops"] > 0
    row = row_named(run(model, "--shape", "x=2x32x32x3"), "stem/conv")
    assert row["flops"] is None and row["layers"][0]["outputs"][0]["shape"] == [None, 32, 32, 32]


def test_diff_with_and_without_the_delegate(model):
    flags = ["--backend", "cpu", "--b-backend", "xnnpack", "--rounds", 2, "--format", "json"]
    result = json.loads(opline("diff", cnn().save(model), model, *flags).stdout)
    assert min(result["a"]["aligned"], result["b"]["aligned"]) >= 0.95
    stem = next(row for row in result["rows"] if row["name"] == "stem/conv")
    assert (len(stem["a_rows"]), len(stem["b_rows"])) == (3, 1)


def benchmark_log(*rows):
    lines = [
        "Operator-wise Profiling Info for Regular Benchmark Runs:",
        "============================== Run Order ==============================",
        "\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]",
        *(f"\t{kind}\t1.0\t1.0\t1%\t1%\t0.0\t1\t{name}" for kind, name in rows),
        "",
        f"Timings (microseconds): count=5 first=1 curr=1 min=1 max=1 avg={1000 * len(rows)} std=0",
    ]
    return "\n".join(lines) + "\n"


def delegated(*kinds):
    return [(kind, f"Delegate/{kind}:{i}") for i, kind in enumerate(kinds)]


def test_a_log_is_linked_as_far_as_its_order_tells(model, file):
    net = Net([1, 8, 8, 4])
    x = net.op("TANH", "second", [net.op("TANH", "first", [net.conv("conv", net.input, 4, 3)])])
    net.op("L2_NORMALIZATION", "norm", [x], None, "L2Norm")
    steps = delegated("Convolution (NHWC, F32) IGEMM", "TanH (NC)", "Something New (NC)")
    file.write_text(benchmark_log(*steps, ("L2_NORMALIZATION", "[norm]:3")))
    result = report(file, "--model", net.save(model))
    assert {row["name"]: row["link"] for row in result["rows"]} == {
        "conv": "inferred",
        "norm": "exact",
        steps[1][1]: None,  # It could be either.
        steps[2][1]: None,
    }
    assert row_named(result, "conv")["flops"] == 8 * 8 * 4 * (2 * 9 * 4 + 1)
    assert "2 layers could not be traced" in result["warnings"][0]
    assert "the very file" in refused("report", file, "--model", cnn().save(model))


def test_an_arm_nn_stream_is_linked_by_index(network, model, file):
    net = Net([1, 12, 12, 8])
    x = net.input
    for i in range(6):
        x = (
            net.conv(f"op{i}", x, 8, 7 if i == 5 else 1)
            if i in (3, 5)
            else net.op("ABS", f"op{i}", [x])
        )
    net.op("SOFTMAX", "op6", [x], None, "Softmax", beta=1)
    finish(network.start(host("armnn", "-larmnn"), 3, f"file={file}", env=LENIENT))
    result = report(file, "--model", net.save(model))
    assert (result["rows"][0]["name"], result["rows"][0]["flops"]) == (
        "op5",
        12 * 12 * 8 * (2 * 49 * 8 + 1),
    )
    assert {row["name"] for row in result["rows"] if row["kind"] == "inserted"} == {
        "image",
        "scores",
    }


def test_a_damaged_file_is_refused_or_read(model, file):
    whole = cnn().save(model).read_bytes()
    file.write_text(benchmark_log(*delegated("Convolution (NHWC, F32) IGEMM")))
    model.write_bytes(whole[: len(whole) // 2])
    assert "cut off" in refused("run", model)
    rng = random.Random(0)
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[rng.randrange(8, 3000)] = rng.randrange(256)
        model.write_bytes(damaged)
        assert opline("report", file, "--model", model, status=None).returncode in (0, 2)


def test_options_that_are_not_for_it(model):
    cnn().save(model)
    assert "xnnpack, cpu" in refused("run", model, "--backend", "npu")
    assert "generate tokens" in refused("run", model, "--prompt-tokens", 4)
    assert "--sweep" in refused("tune", model, "--runtime", "litert")
    assert "ai-edge-litert" in refused("run", model, env={"PATH": "/nowhere"}, status=3)


def test_model_explorer_finds_its_nodes(model):
    adapter = pytest.importorskip("model_explorer.builtin_tflite_flatbuffer_adapter")
    recording = model.with_suffix(".opline")
    run(cnn().save(model), "-o", recording)
    overlays = json.loads(opline("export", recording, "--to", "model-explorer").stdout)
    converted = adapter.BuiltinTfliteFlatbufferAdapter().convert(
        str(model), {"const_element_count_limit": 4}
    )
    (graph,) = converted["graphCollections"][0].graphs
    outputs = [output for node in graph["nodes"] for output in node.get("outputsMetadata", [])]
    items = [item for output in outputs for item in output["attrs"]]
    names = {item["value"] for item in items if item["key"] == "tensor_name"}
    assert set(overlays[graph["id"]]["results"]) <= names


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_composite_has_the_steps_of_its_parts(model, backend):
    net = Net([1, 32, 32, 32])
    x = net.op("STABLEHLO_COMPOSITE", "composite", [net.conv("before", net.input, 32, 3)])
    composite = net.graph.operators[-1]
    composite.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    options = composite.builtinOptions2 = schema.StableHLOCompositeOptionsT()
    options.name, options.decompositionSubgraphIndex, options.compositeAttributes = "ours", 1, [0]
    net.conv("after", x, 32, 3)
    net.op("TANH", "squash", [net.conv("inner", net.subgraph("parts", [1, 32, 32, 32]), 32, 11)])
    result = run(net.save(model), "--backend", backend, runs=10)
    top = max(result["rows"], key=lambda row: row["per_run"]["median_ns"])
    assert (top["name"], len(top["steps"])) == ("composite", 2)
    assert top["flops"] == 32**3 * (2 * 11 * 11 * 32 + 2)
    assert linked_share(result) == 1 and result["removed"] == []


def test_a_clamp_that_ran_alone_is_not_called_fused(model):
    net = Net([1, 64, 64, 32])
    net.op("RELU6", "b", [net.op("RELU", "a", [net.op("TANH", "tanh", [net.input])])])
    assert members(row_named(run(net.save(model)), "tanh")) == ["tanh"]


def test_what_is_too_short_for_a_logs_microseconds_has_no_rate(model, file):
    net = Net([1, 4])
    net.dense("tiny", net.input, 4)
    log = benchmark_log(*delegated("Fully Connected (NC, F32) GEMM"))
    file.write_text(log.replace("1.0\t1.0", "0.001\t0.001").replace("avg=1000", "avg=1"))
    row = row_named(report(file, "--model", net.save(model)), "tiny")
    assert (row["flops"], row["flops_per_second"]) == (36, None)


def test_projections_that_share_an_input_keep_their_own_modules(model):
    """The converter lists the first of them in the others' names too."""
    own = "bert.Attention;;bert.Attention/torch.nn.Linear_query;;bert.Attention/torch.nn.Linear_{};"
    net = Net([1, 8])
    for name in ("value", "query", "key"):
        net.dense(own.format(name), net.input, 4)
    result = run(net.save(model), "--backend", "cpu")
    assert {row["layers"][0]["module"] for row in result["rows"]} == {"query", "key", "value"}


def test_a_model_from_pytorch_has_modules_and_short_names(model):
    root, nn = "torchvision.models.resnet.ResNet", "torch.nn.modules"
    stage = f"{root}/{nn}.container.Sequential_layer1/my_nets.blocks._Block_0"
    conv = f"{stage}/{nn}.conv.Conv2d_down_sample"
    net = Net([1, 8, 8, 4])
    x = net.conv(f"{stage}/{nn}.activation.ReLU_relu;;{conv};", net.input, 4, 3)
    for name in (f"{conv};1", f"{stage};", f"{stage};1", f"{root};", "my.Own/name"):
        x = net.op("TANH", name, [x])
    result = run(net.save(model), "--backend", "cpu")
    layers = sorted((row["layers"][0] for row in result["rows"]), key=lambda one: one["index"])
    assert [(one["name"], one["module"], one["module_class"]) for one in layers] == [
        ("layer1.0.down_sample/CONV_2D", "layer1.0.down_sample", "Conv2d"),
        ("layer1.0.down_sample/TANH", "layer1.0.down_sample", "Conv2d"),
        ("layer1.0/TANH", "layer1.0", "_Block"),
        ("layer1.0/TANH_1", "layer1.0", "_Block"),
        ("TANH", None, "ResNet"),
        ("my.Own/name", None, None),
    ]
