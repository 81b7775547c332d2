"""Models that were not made for opline."""

import json
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime
import pytest
from builder import every_node
from harness import assert_well_linked, report, run, shared
from huggingface_hub import hf_hub_download

PRODUCTS = {"Conv", "Gemm", "MatMul", "MatMulInteger"}
LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"
LIGHT_MODELS = ["bvlc_alexnet", "densenet121", "inception_v1", "inception_v2", "resnet50"]
LIGHT_MODELS += ["shufflenet", "squeezenet", "vgg19", "zfnet512"]
SHARED_MODELS = {
    "edge_cases": [],
    "encoder_dynamic": ["--dim", "seq=64"],
    "encoder_dynamic_int8": ["--dim", "seq=64"],
    "encoder_static": [],
    "light_resnet50": [],
    "light_shufflenet": [],
    "light_squeezenet": [],
    "light_vgg19": [],
    "resblock": [],
    "resblock_qdq": [],
    "silero_vad_16k_op15": ["--shape", "input=1x576"],
    "small_cnn_opset11": [],
    "tiny_chain_1000": [],
    "ultraface_rfb320": [],
    "yunet_n_320": [],
}


def key(layer):
    return layer["subgraph"], layer["index"]


def is_product(step):
    return any(word in step["type"] for word in ("Conv", "Gemm", "MatMul"))


def check_model(path, *options):
    result = run(path, *options, runs=1)
    assert_well_linked(result)
    model = onnx.load(path)
    rows = [row for row in result["rows"] if row["kind"] == "layer"]
    in_rows = Counter(key(layer) for row in rows for layer in row["layers"])
    removed = {key(layer): layer["reason"] for layer in result["removed"]}
    written = {(subgraph, index): node for subgraph, index, node in every_node(model.graph)}
    for place, node in written.items():
        assert (place in in_rows) != (place in removed), node.name
        if node.op_type in PRODUCTS:
            assert in_rows[place] == 1 or removed[place] in ("merged", "not run"), node.name
    for row in rows:
        products = [layer for layer in row["layers"] if layer["type"] in PRODUCTS]
        # Each product that a row claims was run by a step of its own.
        assert len(products) <= sum(map(is_product, row["steps"])), row["name"]
        for layer in row["layers"]:
            node = written.get(key(layer))
            assert node is None or (node.name, node.op_type) == (layer["name"], layer["type"])
    check_shapes(model, rows)


def check_shapes(model, rows):
    """Against ONNX's own inference, wherever that knows an extent."""
    known = {
        v.name: v.type.tensor_type
        for v in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    for layer in (layer for row in rows for layer in row["layers"] if layer["subgraph"] == 0):
        tensor = layer["outputs"][0]
        assert tensor["shape"] is not None and None not in tensor["shape"], layer["name"]
        if tensor["name"] in known and known[tensor["name"]].HasField("shape"):
            theirs = known[tensor["name"]]
            assert tensor["dtype"] == onnx.helper.tensor_dtype_to_np_dtype(theirs.elem_type).name
            for extent, dim in zip(tensor["shape"], theirs.shape.dim, strict=True):
                assert not dim.HasField("dim_value") or extent == dim.dim_value, layer["name"]


@pytest.mark.parametrize("name", SHARED_MODELS)
def test_shared_model(name):
    check_model(shared(f"data/models/{name}.onnx"), *SHARED_MODELS[name])


@pytest.mark.parametrize("name", LIGHT_MODELS)
def test_model_of_the_onnx_wheel(name):
    check_model(LIGHT / f"light_{name}.onnx")


@pytest.mark.parametrize("file", ["model.onnx", "model_quantized.onnx"])
def test_minilm(file):
    try:
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}")
    except OSError as error:
        pytest.skip(f"cannot download Xenova/all-MiniLM-L6-v2: {error}")
    check_model(path, "--dim", "sequence_length=32")


def recorded(name, model, *options):
    prefix = "data/onnxruntime/" + name
    files = ["--model", shared(f"data/models/{model}.onnx")]
    files += ["--optimized-model", shared(prefix + ".optimized.onnx")]
    return report(shared(prefix + ".profile.json"), *files, *options)


@pytest.mark.parametrize("name", ["encoder_static", "resblock", "resblock_qdq", "yunet_n_320"])
def test_links_equal_the_expected_mapping(name):
    kernels = json.loads(shared(f"data/onnxruntime/{name}.mapping.json").read_text())["kernels"]
    expected = {k["name"]: sorted(node["index"] for node in k["original"]) for k in kernels}
    for grouping in ("layer", "step"):
        found = {
            step["name"]: sorted(layer["index"] for layer in row["layers"])
            for row in recorded(name, name, "--by", grouping)["rows"]
            for step in row["steps"]
        }
        assert found == expected


@pytest.mark.parametrize("name", ["edge_cases", "encoder_static.ort1.20.1", "silero_vad_16k_op15"])
def test_recorded_profile_links(name):
    assert_well_linked(recorded(name, name.split(".")[0]))


def test_recorded_profile_of_unnamed_nodes_says_where_order_decided():
    rows = recorded("ultraface_rfb320", "ultraface_rfb320")["rows"]
    assert {row["kind"] for row in rows} == {"layer"} and len(rows) == 151
    assert {row["steps"][0]["type"] for row in rows if row["link"] == "inferred"} <= {"FusedConv"}


def test_silero_does_not_count_its_if_bodies_again():
    name = "silero_vad_16k_op15"
    events = json.loads(shared(f"data/onnxruntime/{name}.profile.json").read_text())
    account = recorded(name, name, "--warmup", 0)["accounting"]
    assert account["wall_ns"] == 1000 * sum(e["dur"] for e in events if e["name"] == "model_run")
    nodes = [(e["ts"], e["ts"] + e["dur"]) for e in events if e["cat"] == "Node"]
    busy = {microsecond for begin, end in nodes for microsecond in range(begin, end)}
    assert account["layers_ns"] == pytest.approx(1000 * len(busy), rel=0.01)
    assert sum(end - begin for begin, end in nodes) > 1.2 * len(busy)
    assert account["overlap_ns"] == 0


def test_the_runtime_is_the_wheel_of_the_python_on_path(cnn):
    source = run(cnn)["source"]
    assert source["runtime_version"] == onnxruntime.__version__
    assert source["properties"]["timer"] == "dispatch hook"
