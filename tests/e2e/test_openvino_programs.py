"""OpenVINO's wheel, under `run` and in unmodified programs."""

import json
import shutil

import pytest
import tflite_builder
from builder import Net, residual_cnn
from decoder_builder import Decoder
from harness import members, opline, refused, report, row_named, run, shared
from hosts import assert_all_in_layers, host, recorded
from openvino_host import WHEEL, as_ir, run_on_openvino, script, wheel

HEAVY = "/body/block1/conv2"
FOUR_RUNS = """
    request = compiled.create_infer_request()
    for _ in range(4):
        show(request.infer(ones(1, 3, 32, 32)))
"""


def flops(result):
    return sum(row["flops"] for row in result["rows"])


def costliest(result):
    """By its fastest run, which a busy machine disturbs least."""
    return max(result["rows"], key=lambda row: row["per_run"]["min_ns"])["name"]


def products(result):
    """The FLOPs of each row that has one, by its name."""
    kinds = ("Conv", "MatMul", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
    return {row["name"]: row["flops"] for row in result["rows"] if row["type"] in kinds}


def test_run_links_renamed_convolutions_and_names_their_kernels(cnn, file):
    result = run_on_openvino(cnn, "-o", file)
    assert_all_in_layers(result, 3)
    row = row_named(result, HEAVY)
    assert members(row) == [f"/body/block1/{name}" for name in ("add", "bn2", "conv2", "relu2")]
    (step,) = row["steps"]
    assert (step["type"], step["precision"]) == ("Convolution", "float32") and step["kernel"]
    assert flops(result) == flops(run(cnn)) and result["overhead"]["interleaved"]
    assert f"{step['kernel']} float32" in opline("report", file).stdout
    opline("export", file, "--to", "opline", "-o", file.with_name("converted.opline"))
    assert report(file.with_name("converted.opline"))["rows"] == result["rows"]


def test_steps_in_fewer_bits_than_the_file_have_no_bytes(cnn):
    row = row_named(run_on_openvino(cnn, backend="cpu"), HEAVY)
    assert row["flops"] and (row["bytes"] is None) == (row["steps"][0]["precision"] != "float32")


def test_a_transformer_has_its_matmuls_and_costs(path):
    sizes = ["--dim", "seq=8", "--dim", "past=4", "--dim", "total=12"]
    result = run_on_openvino(Decoder().save(path), *sizes)
    assert_all_in_layers(result, 3)
    assert products(result)["/layers.1/attn/k_proj/MatMul"] == 2 * 8 * 64 * 64
    assert flops(result) == flops(run(path, *sizes))


def test_a_tflite_file_is_linked_without_names(tmp_path):
    net = tflite_builder.cnn()
    for position, tensor in enumerate(net.graph.tensors):
        tensor.name = tensor.name or f"constant{position}"  # OpenVINO needs them.
    result = run_on_openvino(net.save(tmp_path / "model.tflite"))
    assert_all_in_layers(result, 3)
    assert len(products(result)) == 1 + 4 * 3 + 1
    assert costliest(result) == "block1/wide"
    assert members(row_named(result, "block1/narrow")) == ["block1/add", "block1/narrow"]
    assert members(row_named(result, "middle/norm")) == ["middle/norm"]


def test_an_ir_has_the_costs_of_its_source(cnn, path):
    model = as_ir(shutil.copy(cnn, path))
    result = run(model, "--backend", "cpu-f32", env=wheel())
    assert_all_in_layers(result, 3)
    assert all(row["flops"] is not None for row in result["rows"])
    assert result["rows"][0]["layers"][0]["flops"] == 2 * 32 * 32 * 32 * 32 * 81
    weights = model.with_suffix(".bin")
    weights.write_bytes(weights.read_bytes()[:-8])
    assert "cut off" in refused("run", model, env=wheel())


@pytest.mark.asan
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<net name="m"><layers><layer id="0"', "no whole OpenVINO IR"),
        ('<net name="m"><layers></layers></net>', "no layers"),
        ("<annotation><size/></annotation>", "no model of OpenVINO's"),
        (
            '<net name="m"><layers><layer id="1" name="a" type="ReLU"><input><port id="0"/></input>'
            "</layer></layers></net>",
            "nothing feeds its layer 'a'",
        ),
    ],
)
def test_a_damaged_or_foreign_ir_is_refused(tmp_path, text, cause):
    (tmp_path / "m.xml").write_text(text)
    assert cause in refused("run", tmp_path / "m.xml")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("light_resnet50.onnx", []),
        ("yunet_n_320.onnx", []),
        ("encoder_dynamic_int8.onnx", ["--shape", "hidden=1x16x128"]),
        ("mobilenet_v2_quantized_1x3x224x224.tflite", []),
    ],
)
def test_public_models_lie_in_their_layers(name, flags):
    assert_all_in_layers(run_on_openvino(shared(f"data/models/{name}"), *flags), 3)


@pytest.mark.parametrize(
    "source",
    [
        "path, 'CPU', SETTINGS",
        "core.read_model(path), 'CPU', SETTINGS",
        "core.read_model(path)",  # The device AUTO.
    ],
)
def test_a_python_program(cnn, file, source):
    result = script(file, cnn, f"\n    compiled = core.compile_model({source})" + FOUR_RUNS)
    assert_all_in_layers(result, 3)
    assert (result["models"][0]["name"], result["warnings"]) == ("cnn.onnx", [])
    assert row_named(result, HEAVY)["calls"] == 3


def test_a_cpp_program(cnn, file):
    wheel()
    libraries = WHEEL / "openvino/libs"
    flags = (f"-I{WHEEL}/openvino/include", f"-Wl,-rpath,{libraries}")
    program = host("openvino_program", *flags, str(next(libraries.glob("libopenvino.so*"))))
    result = recorded(file, program, cnn)
    assert_all_in_layers(result, 3)
    assert row_named(result, HEAVY)["calls"] == 3


def test_a_model_that_is_made_in_memory(file):
    body = """
        import openvino.opset13 as ops
        x = ops.parameter([4, 8], np.float32)
        y = ops.matmul(x, np.ones((8, 16), "f4"), False, False, name="dense")
        compiled = core.compile_model(ov.Model([ops.relu(y, name="relu")], [x]), "CPU", SETTINGS)
        show(compiled(ones(4, 8)))
    """
    row = row_named(script(file, "", body), "dense")
    assert (members(row), row["flops"]) == (["dense", "relu"], 2 * 4 * 8 * 16 + 4 * 16)


def test_two_streams_with_eight_requests_lose_no_run(cnn, file):
    body = """
        settings = SETTINGS | {"INFERENCE_NUM_THREADS": 2, "NUM_STREAMS": 2}
        queue = ov.AsyncInferQueue(core.compile_model(path, "CPU", settings), 8)
        for _ in range(401):
            queue.start_async(ones(1, 3, 32, 32))
        queue.wait_all()
        show(queue[0].results)
    """
    result = script(file, cnn, body)
    assert_all_in_layers(result, 400)
    assert row_named(result, HEAVY)["calls"] == 400


def test_each_run_has_the_cost_of_its_own_shapes(path, file):
    net = Net(x=["n", 8, 16])
    rows = net.op("Slice", "rows", net.op("Shape", "shape", "x"), *map(net.constant, ([0], [1])))
    shape = net.op("Concat", "sizes", rows, net.constant([128]), axis=0)
    net.op("MatMul", "dense", net.op("Reshape", "flat", "x", shape), net.weight(128, 4))
    body = """
        compiled = core.compile_model(path, "CPU", SETTINGS)
        for n in range(1, 21):
            show(compiled(ones(n, 8, 16)))
    """
    assert row_named(script(file, net.save(path), body), "dense")["flops"] == 2 * 11 * 128 * 4


@pytest.mark.parametrize(
    ("change", "shape", "images"),
    [
        ("model.reshape([3, 3, 32, 32])", (3, 3, 32, 32), 3),
        (
            "steps = ov.preprocess.PrePostProcessor(model); "
            "steps.input().tensor().set_layout(ov.Layout('NHWC')); "
            "steps.input().model().set_layout(ov.Layout('NCHW')); model = steps.build()",
            (1, 32, 32, 3),
            1,
        ),
    ],
    ids=["reshaped", "preprocessed"],
)
def test_a_model_that_was_changed_after_reading(cnn, file, change, shape, images):
    body = f"""
        model = core.read_model(path)
        {change}
        show(core.compile_model(model, "CPU", SETTINGS)(ones{shape}))
    """
    layer = row_named(script(file, cnn, body), HEAVY)["layers"][0]
    assert layer["flops"] == images * 2 * 32 * 32 * 32 * 32 * 81


def test_preprocessing_is_no_part_of_the_first_layer(cnn, file):
    body = """
        steps = ov.preprocess.PrePostProcessor(core.read_model(path))
        steps.input().tensor().set_layout(ov.Layout("NCHW")).set_spatial_static_shape(64, 64)
        steps.input().preprocess().resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR)
        show(core.compile_model(steps.build(), "CPU", SETTINGS)(ones(1, 3, 64, 64)))
    """
    (resize,) = [row for row in script(file, cnn, body)["rows"] if row["type"] == "Interpolate"]
    assert resize["kind"] == "inserted"


def test_a_blob_takes_its_own_model_and_no_other(cnn, path, file):
    body = """
        blob = core.compile_model(path, "CPU", SETTINGS).export_model()
        show(core.import_model(blob, "CPU", SETTINGS)(ones(1, 3, 32, 32)))
    """
    script(file, cnn, body)
    assert_all_in_layers(report(file, "--model", cnn), 1)
    other = Net(x=[1, 3, 32, 32])
    other.conv("/stem/Conv", "x", 3, 8)
    assert "was ignored" in report(file, "--model", other.save(path))["warnings"][0]


def test_a_core_for_each_request(cnn, file):
    body = """
        for _ in range(12):
            show(ov.Core().compile_model(path, "CPU", SETTINGS)(ones(1, 3, 32, 32)))
    """
    assert [model["runs"] for model in script(file, cnn, body)["models"]] == [1] * 12


def test_a_failed_run_is_not_counted(path, file):
    net = Net(x=["n"], y=["m"])
    net.op("Add", "add", "x", "y")
    body = """
        compiled = core.compile_model(path, "CPU", SETTINGS)
        for size in (4, 5):
            try:
                show(compiled(ones(4) + ones(size)))
            except RuntimeError:
                print("failed")
    """
    assert script(file, net.save(path), body)["runs"]["count"] == 1


def test_another_itt_collector_is_left_alone(cnn, file):
    body = "\n    compiled = core.compile_model(path, 'CPU', SETTINGS)" + FOUR_RUNS
    result = script(file, cnn, body, {"INTEL_LIBITTNOTIFY64": "/no/such/collector.so"})
    assert (result["runs"]["count"], result["rows"]) == (3, [])
    assert any("names another tool" in warning for warning in result["warnings"])


def test_before_2025_4_nodes_are_timed_by_their_clock_readings(cnn, path):
    old = ["--runtime", "openvino", "--backend", "cpu-f32"]
    result = run(cnn, *old, env=wheel("openvino-2024"))
    assert_all_in_layers(result, 3)
    assert costliest(result) == HEAVY and products(result) == products(run_on_openvino(cnn))
    sizes = ["--dim", "seq=8", "--dim", "past=4", "--dim", "total=12"]
    result = run(Decoder().save(path), *old, *sizes, env=wheel("openvino-2024"))
    assert_all_in_layers(result, 3)
    assert products(result)["/layers.1/attn/k_proj/MatMul"] == 2 * 8 * 64 * 64


def test_before_2025_4_a_program_keeps_its_own_choice_of_counters(cnn, file):
    body = "\n    compiled = core.compile_model(path, 'CPU', SETTINGS | {})" + FOUR_RUNS
    old = wheel("openvino-2024")
    assert costliest(script(file, cnn, body, old)) == HEAVY
    result = script(file, cnn, body.replace("{}", "{'PERF_COUNT': False}"), old)
    assert (result["runs"]["count"], result["rows"]) == (3, [])
    assert any("PERF_COUNT set to true" in warning for warning in result["warnings"])


def test_onnx_runtimes_provider_opens_up(python, path):
    """It bundles 2025.4, whose tasks have only types."""
    net = residual_cnn()
    x = net.op("MaxPool", "pool", net.nodes[-1].output[0], kernel_shape=[2, 2])
    net.op("GlobalAveragePool", "mean", x)
    body = """
        session = ort.InferenceSession(path, options, providers=["OpenVINOExecutionProvider"])
        for _ in range(4):
            print(session.run(None, feed)[0].tobytes().hex()[:64])
    """
    result = python(net.save(path), body, env=wheel("openvino"))
    row = row_named(result, HEAVY)
    assert (row["calls"], row["link"], len(row["layers"])) == (3, "inferred", 4)
    assert len(result["models"]) == 1 and result["removed"] == []


def test_a_diff_across_runtimes_lines_up_and_checks_the_outputs(cnn):
    flags = ["--b-runtime", "openvino", "--b-backend", "cpu-f32", "--rounds", 2, "--threads", 1]
    result = json.loads(opline("diff", cnn, cnn, *flags, "--format", "json", env=wheel()).stdout)
    assert result["a"]["aligned"] == result["b"]["aligned"] == 1
    assert result["outputs"]["largest_difference"] < 1e-3
    assert row_named(result, HEAVY)["b_rows"]


def test_tune_tries_the_other_runtimes(path):
    """ONNX Runtime has a step for each of these operators, and OpenVINO fuses them."""
    net = Net(x=[1, 8])
    x = "x"
    for i in range(300):
        x = net.op("Relu", f"relu{i}", net.op("Add", f"add{i}", x, net.weight(8)))
    flags = ["--threads", 1, "--rounds", 8, "--format", "json"]
    result = json.loads(opline("tune", net.save(path), *flags, env=wheel()).stdout)
    (rival,) = result["runtimes"]
    assert (rival["id"], rival["refused"], rival["kept"]) == ("runtime=openvino", None, True)
    assert rival["deciding"][0]["a_ns"] > rival["deciding"][0]["b_ns"]


def test_doctor_says_how_to_get_it():
    assert "pip install openvino" in opline("doctor", status=None).stdout
    assert "2026." in opline("doctor", status=None, env=wheel()).stdout
