"""`opline diff`. Its statistics are in the unit tests, and its power in the benchmarks."""

import csv
import json
import shutil

import onnx
import pytest
from builder import Net, chain, residual_cnn, value
from harness import conda_onnxruntime, opline, refused, run, shared
from hosts import opencv_dnn, record, unsanitized_only
from onnxruntime.quantization import quantize_dynamic

QUICK = ("--rounds", 3, "--threads", 1)


def diff(*arguments, status=0):
    result = json.loads(opline("diff", *arguments, "--format", "json", status=status).stdout)
    assert result["schema"] == "opline.diff/1"
    assert len({row["id"] for row in result["rows"]}) == len(result["rows"])
    return result


def names(layers):
    return sorted(layer["name"] for layer in layers)


def aligned(result):
    return min(result["a"]["aligned"], result["b"]["aligned"])


def test_a_recording_is_the_same_as_itself(recording):
    result = diff(recording, recording, "--fail-on", "0%")
    assert {result["verdict"], *(row["verdict"] for row in result["rows"])} == {"same"}
    assert (result["setup"], result["warnings"], aligned(result)) == ([], [], 1)


def test_two_models_take_turns_and_the_gate_fails(cnn, path):
    residual_cnn(heavy=None).save(path)
    result = diff(path, cnn, "--rounds", 6, "--threads", 1, "--fail-on", "5%", status=1)
    assert (result["verdict"], result["failed"], result["interleaved"]) == ("slower", True, True)
    assert (result["a"]["processes"], result["added"], result["removed"]) == (6, [], [])
    first, wall = result["rows"][0], result["wall"]
    assert (first["name"], first["verdict"]) == ("/body/block1/conv2", "slower")
    assert wall["interval"][0] < wall["ratio"] < wall["interval"][1]
    assert wall["b_ns"] / wall["a_ns"] == pytest.approx(wall["ratio"], rel=1e-3)
    assert diff(cnn, path, "--rounds", 6, "--threads", 1, "--fail-on", "5%")["gate"] == "passed"


@pytest.mark.parametrize(
    "pair",
    [
        ("encoder_dynamic", "encoder_dynamic_int8"),
        ("resblock", "resblock_qdq"),
        ("encoder_static", "encoder_dynamic"),
    ],
)
def test_precisions_and_fusions_line_up(pair):
    a, b = (shared(f"data/models/{name}.onnx") for name in pair)
    result = diff(a, b, *QUICK, *["--dim", "seq=64"] * ("encoder" in pair[0]))
    assert aligned(result) >= 0.95
    products = [row for row in result["rows"] if row["type"] in ("Conv", "MatMul")]
    assert len(products) >= 4
    for row in products:
        assert {row["name"], row["name"] + "_quant"} & set(names(row["b_layers"]))
        # Queries, keys and values share one quantization of their input.
        assert sum(layer["type"] in ("Conv", "MatMul") for layer in row["layers"]) <= 3


def test_rows_line_up_many_to_many(cnn, path):
    model = onnx.load(cnn)
    inner = next(node for node in model.graph.node if node.name == "/body/block0/conv1").output[0]
    model.graph.output.append(onnx.helper.make_tensor_value_info(inner, 1, None))
    onnx.save(model, path)
    (row,) = [row for row in diff(cnn, path, *QUICK)["rows"] if row["name"] == "/body/block0/conv1"]
    assert names(row["layers"]) == names(row["b_layers"]) and len(row["layers"]) == 3
    assert len(row["b_rows"]) > len(row["a_rows"])


@pytest.mark.parametrize("naming", ["{1}", "{0}_{2}", ""], ids=["named", "renumbered", "unnamed"])
def test_added_and_removed_layers(tmp_path, naming):
    def model(file, layers):
        net, x = Net(x=[64, 16]), "x"
        for i, (kind, name, width) in enumerate(layers):
            x = net.op(
                kind, naming.format(kind, name, i), x, *[net.weight(*width)] if width else []
            )
        return net.save(tmp_path / file)

    start = [("MatMul", "embed", (16, 32)), ("Sin", "wave", None)]
    middle = [("MatMul", "wide", (32, 48)), ("Sin", "ripple", None), ("MatMul", "narrow", (48, 8))]
    a = model("a.onnx", [*start, *middle, ("Cos", "old", None), ("MatMul", "head", (8, 2))])
    b = model("b.onnx", [*start, ("MatMul", "new", (32, 32)), *middle, ("MatMul", "head", (8, 2))])
    result = diff(a, b, *QUICK)
    assert [(layer["index"], layer["type"]) for layer in result["added"]] == [(2, "MatMul")]
    assert [(layer["index"], layer["type"]) for layer in result["removed"]] == [(5, "Cos")]
    rows = {row["id"]: row for row in result["rows"]}
    assert (rows["b:0:2"]["verdict"], rows["b:0:2"]["a_ns"]) == ("added", None)
    assert (rows["0:5"]["verdict"], rows["0:5"]["b_ns"]) == ("removed", None)
    assert [rows[f"0:{i}"]["b_rows"] for i in (0, 1, 2, 3, 4, 6)] == [
        [f"0:{i}"] for i in (0, 1, 3, 4, 5, 6)
    ]


def test_an_operator_lines_up_with_its_formula(tmp_path):
    def model(file, middle):
        net = Net(x=[64, 16])
        x = middle(net, net.op("MatMul", "before", "x", net.weight(16, 16)))
        net.op("MatMul", "after", x, net.weight(16, 4))
        return net.save(tmp_path / file)

    a = model("a.onnx", lambda net, x: net.op("Tan", "tan", x))
    b = model(
        "b.onnx",
        lambda net, x: net.op("Div", "div", net.op("Sin", "sin", x), net.op("Cos", "cos", x)),
    )
    result = diff(a, b, *QUICK)
    (row,) = [row for row in result["rows"] if row["name"] == "tan"]
    assert names(row["b_layers"]) == names(result["added"]) == ["cos", "div", "sin"]


def test_another_runtime(file, cnn, recording):
    record(file, opencv_dnn(), cnn, 32, 5)
    result = diff(recording, file)
    assert aligned(result) == 1 and result["added"] == result["removed"] == []
    assert {"key": "runtime", "a": "onnxruntime", "b": "OpenCV DNN"} in result["setup"]


@unsanitized_only
def test_another_version_and_other_threads(cnn):
    result = diff(
        cnn, cnn, *QUICK, "--b-threads", 2, "--b-runtime-lib", conda_onnxruntime() / "lib"
    )
    setup = {entry["key"]: entry["b"] for entry in result["setup"]}
    assert (setup["threads"], setup["runtime_version"], aligned(result)) == ("2", "1.24.2", 1)


def test_without_the_hook(cnn):
    result = diff(cnn, cnn, *QUICK, "--no-hook")
    assert aligned(result) == 1 and "built-in profiler" in result["warnings"][0]


def test_profiles_without_a_graph_line_up_by_name():
    stream, other = (
        shared(f"data/armnn/edge/{name}.bin") for name in ("file-only", "late-activation")
    )
    assert aligned(diff(stream, other)) == 1
    profile = shared("data/armnn/armnn-20.08-convnet.profiler.json")
    assert aligned(diff(profile, profile)) == 1
    assert any("--model and --b-model" in warning for warning in diff(stream, profile)["warnings"])


def test_names_stay_text_in_every_format(path, file):
    run(chain("=a|b<c>\x1b[2J", "plain").save(path), "-o", file)
    text = {
        form: opline("diff", file, file, "--format", form).stdout
        for form in ("table", "markdown", "csv")
    }
    assert all("\x1b" not in one for one in text.values())
    assert text["markdown"].startswith("### same") and "=a\\|b\\<c\\>" in text["markdown"]
    rows = list(csv.DictReader(text["csv"].splitlines()))
    assert rows[0]["id"] == "wall" and any(row["name"].startswith("'=a") for row in rows)


def test_refusals(cnn, recording, tmp_path):
    assert "is a model" in refused("diff", recording, shutil.copy(cnn, tmp_path / "no_suffix"))
    assert "No such file" in refused("diff", cnn, tmp_path / "missing.opline")
    assert "--threads is for models" in refused("diff", recording, recording, "--threads", 2)
    assert "--warmup is for profiles" in refused("diff", cnn, cnn, "--warmup", 2)
    assert "no symbolic dimension" in refused("diff", cnn, cnn, "--dim", "typo=3")
    for threshold in ("0.05", "-5%", "nan", "five"):
        assert "percentage" in refused("diff", recording, recording, f"--fail-on={threshold}")


def test_a_model_that_cannot_be_loaded_is_named(cnn, path):
    net = Net(x=[4])
    net.op("NoSuchOperator", "it", "x")
    assert "model.onnx: ONNX Runtime could not load" in refused("diff", cnn, net.save(path))


def test_a_removed_block_renumbers_the_later_ones(path, tmp_path):
    def stack(file, *widths):
        net, x = Net(x=[64, 32]), "x"
        for i, width in enumerate(widths):
            x = net.op("MatMul", f"/layers.{i}/up", x, net.weight(32, width))
            x = net.op("MatMul", f"/layers.{i}/down", x, net.weight(width, 32))
        return net.save(file)

    result = diff(stack(path, 16, 48, 80), stack(tmp_path / "b.onnx", 16, 80), *QUICK)
    removed = [row["name"] for row in result["rows"] if row["verdict"] == "removed"]
    assert sorted(removed) == ["/layers.1/down", "/layers.1/up"]


def test_outputs_in_bfloat16_are_compared(tmp_path):
    net = Net(x=[1, 8])
    result = net.op("Cast", "narrow", "x", to=onnx.TensorProto.BFLOAT16)
    model = net.save(tmp_path / "m.onnx", value(result, [1, 8], onnx.TensorProto.BFLOAT16))
    flags = ["--rounds", 2, "--threads", 1, "--format", "json"]
    assert json.loads(opline("diff", model, model, *flags).stdout)["outputs"]["cosine"] == 1


def test_modules_that_share_a_step_do_not_pass_for_one(path):
    net = Net(x=[16, 64])
    parts = [net.linear(f"/attention/{name}", "x", 64, 64) for name in ("query", "key", "value")]
    net.linear("/output/dense", net.op("Sum", "/mix/sum/Sum", *parts), 64, 64)
    quantized = path.with_name("int8.onnx")
    quantize_dynamic(net.save(path), quantized)
    found = names(diff(path, quantized, "--by", "pattern", *QUICK)["rows"])
    assert [name.split(" ", 1)[1] for name in found if "/attention/" in name] == ["and 2 more"]
    assert [name.endswith(" more") for name in found if "/output/dense" in name] == [False]
