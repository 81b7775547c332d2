"""Models that need more than a plain ONNX file: .ort files, and custom operators."""

import json
import random
import subprocess

import onnx
import onnxruntime
import pytest
from builder import Net
from harness import conda_onnxruntime, opline, refused, report, row_named, run, shared
from hosts import unsanitized_only
from onnx import helper

pytestmark = pytest.mark.asan


def converted(path, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.save_model_format", "ORT")
    onnxruntime.InferenceSession(path, options)
    return target


@pytest.fixture
def mobile(path):
    net = Net(x=["batch", 3, "side", "side"])
    x = net.op("Relu", "relu", net.conv("conv", "x", 3, 5, 3))
    net.op("MatMul", "", net.op("Softmax", "softmax", x), net.weight(8, 2))
    return converted(net.save(path), path.with_suffix(".ort"))


@pytest.mark.parametrize("flags", [[], ["--no-hook"]])
def test_an_ort_file_has_its_own_layers_and_costs(mobile, flags):
    result = run(mobile, "--dim", "side=8", *flags)
    layers = {row["type"]: row for row in result["rows"] if row["kind"] == "layer"}
    assert set(layers) == {"FusedConv", "Softmax", "MatMul"} and len(result["rows"]) == 3
    assert layers["FusedConv"]["parameters"] == 5 * 3 * 3 * 3
    assert layers["MatMul"]["flops"] == 2 * 5 * 8 * 8 * 2
    assert layers["FusedConv"]["layers"][0]["attributes"]["pads"] == [1, 1, 1, 1]


def test_an_ort_file_in_the_other_verbs(mobile, path):
    assert "--dim side=N" in refused("run", mobile.rename(mobile.with_name("nameless")))
    mobile = mobile.with_name("nameless")
    flags = ["--dim", "side=8", "--rounds", 2, "--format", "json"]
    result = json.loads(opline("diff", path, mobile, *flags).stdout)
    assert result["outputs"]["largest_difference"] < 1e-4
    assert "fixed-dimensions" not in opline("tune", mobile, "--threads", 1, *flags).stdout


@unsanitized_only
def test_an_ort_file_in_a_program(mobile, python):
    body = """
        session = ort.InferenceSession(path, options)
        for _ in range(3):
            session.run(None, {"x": np.ones((1, 3, 8, 8), "float32")})
    """
    result = python(mobile, body)
    assert row_named(result, "softmax")["link"] == "exact"


def test_an_ort_file_with_branches(tmp_path):
    model = converted(shared("data/models/silero_vad_16k_op15.onnx"), tmp_path / "vad.ort")
    result = run(model, "--shape", "input=1x576", "--shape", "state=2x1x128")
    assert [row["name"] for row in result["rows"] if row["kind"] == "unmapped"] == []
    assert any(layer["subgraph"] > 0 for row in result["rows"] for layer in row["layers"])


def test_a_damaged_ort_file_is_refused_or_read(mobile, recording):
    whole, rng = mobile.read_bytes(), random.Random(0)
    mobile.write_bytes(whole[: len(whole) // 2])
    assert "cut off" in refused("run", mobile)
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(4):
            damaged[rng.randrange(8, len(whole))] = rng.randrange(256)
        mobile.write_bytes(damaged)
        assert opline("report", recording, "--model", mobile, status=None).returncode in (0, 2)


# An operator "ours::Three" whose result has three elements.
OPERATOR = """
#include <onnxruntime_c_api.h>
static const OrtApi* api;
static void* create(const OrtCustomOp* op, const OrtApi* with, const OrtKernelInfo* info) {
  return &api;
}
static const char* name(const OrtCustomOp* op) { return "Three"; }
static const char* provider(const OrtCustomOp* op) { return NULL; }
static size_t one(const OrtCustomOp* op) { return 1; }
static ONNXTensorElementDataType type(const OrtCustomOp* op, size_t i) {
  return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}
static void compute(void* kernel, OrtKernelContext* context) {
  OrtValue* result;
  api->KernelContext_GetOutput(context, 0, (int64_t[]){3}, 1, &result);
}
static void destroy(void* kernel) {}
static OrtCustomOpInputOutputCharacteristic needed(const OrtCustomOp* op, size_t i) {
  return INPUT_OUTPUT_REQUIRED;
}
static OrtMemType memory(const OrtCustomOp* op, size_t i) { return OrtMemTypeDefault; }
static OrtCustomOp op = {13, create, name, provider, type, one, type, one, compute, destroy,
                         needed, needed, memory};
OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  OrtCustomOpDomain* domain;
  api = base->GetApi(13);
  api->CreateCustomOpDomain("ours", &domain);
  api->CustomOpDomain_Add(domain, &op);
  return api->AddCustomOpDomain(options, domain);
}
"""


def test_a_library_of_custom_operators(path, file):
    library = path.with_name("ours.so")
    headers = conda_onnxruntime() / "include/onnxruntime/core/session"
    command = ["gcc", "-w", "-shared", "-fPIC", f"-I{headers}", "-o", library, "-xc", "-"]
    subprocess.run(command, input=OPERATOR, text=True, check=True)
    net = Net(x=[5])
    net.op("Sin", "sin", net.op("Three", "three", "x", domain="ours"))
    model = onnx.load(net.save(path))
    model.opset_import.append(helper.make_opsetid("ours", 1))
    onnx.save(model, path)

    assert "name its library with --custom-ops" in refused("run", path, status=3)
    run(path, "--custom-ops", "ours.so", "-o", file, cwd=path.parent)
    assert row_named(report(file), "three")["layers"][0]["outputs"][0]["shape"] == [3]
    assert "three" in opline("diff", path, path, "--custom-ops", library, "--rounds", 2).stdout
    assert "RegisterCustomOps" in refused("run", path, "--custom-ops", path)
    assert "absent.so" in refused("run", path, "--custom-ops", "absent.so")
