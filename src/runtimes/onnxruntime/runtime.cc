#include <array>

#include "base/strings.h"
#include "kit/runtime.h"
#include "models/genai/format.h"
#include "runtimes/onnxruntime/import/importer.h"
#include "runtimes/onnxruntime/resolve/linker.h"
#include "runtimes/onnxruntime/tune/remedies.h"

namespace opline::onnxruntime {
namespace {

constexpr std::array kImporters = {kOnnxRuntimeProfileImporter};
constexpr std::array kLinkers = {kLinker};
constexpr HookInfo kHook{.name = "onnxruntime", .title = "ONNX Runtime"};

// A build lists its accelerators first, and they may not suit the model.
std::string_view RespellBackend(std::string_view typed) {
  if (typed.empty()) return "cpu";
  RemoveSuffix(typed, "executionprovider");
  return typed;
}

const char* WhyNoHook(std::string_view backend) {
  return backend == "WebGpu" ? "only it has the times of WebGPU's kernels" : nullptr;
}

Status Resolve(const link::ModelSteps& subject) {
  subject.model.inputs_override_weights = subject.model.graph.inputs_override_initializers;
  return {};
}

constexpr std::array kFormats = {FormatScore{&onnx::kFormat, FormatScore::kNative},
                                 FormatScore{&genai::kFormat, FormatScore::kNative}};
constexpr SelfCheck kSelfCheck{
    .subject = "dispatch hook",
    .if_passed = "agrees with the built-in profiler",
    .if_failed = "the built-in profiler will be used; Microsoft's wheel from PyPI has the hook"};
constexpr RunSupport kRun{
    .formats = kFormats,
    .library = {.file = "libonnxruntime.so",
                .variable = "ORT_DYLIB_PATH",
                .package = "onnxruntime",
                .subfolder = "capi",
                .how_to_install = "'pip install onnxruntime'",
                .claims_other_names = true},
    .backends = {.respell = RespellBackend, .vary_by_build = true, .why_no_hook = WhyNoHook},
    .other_hooks = "openvino",
    .loads_operator_libraries = true,
    .generates = true,
    .self_check = &kSelfCheck,
    .remedies = &kRemedies};

using enum BackendClass;
// OpenVINO's provider may run on any device, so its class is unknown.
constexpr std::array kBackends = {KnownBackend{"ACL", {kCpu}},
                                  KnownBackend{"CPU", {kCpu}},
                                  KnownBackend{"Dnnl", {kCpu}},
                                  KnownBackend{"Xnnpack", {kCpu}},
                                  KnownBackend{"CANN", {kDevice}},
                                  KnownBackend{"CoreML", {kDevice}},
                                  KnownBackend{"CUDA", {kDevice}},
                                  KnownBackend{"Dml", {kDevice}},
                                  KnownBackend{"MIGraphX", {kDevice}},
                                  KnownBackend{"Nnapi", {kDevice}},
                                  KnownBackend{"NvTensorRTRTX", {kDevice}},
                                  KnownBackend{"QNN", {kDevice}},
                                  KnownBackend{"Rknpu", {kDevice}},
                                  KnownBackend{"ROCM", {kDevice}},
                                  KnownBackend{"Tensorrt", {kDevice}},
                                  KnownBackend{"VitisAI", {kDevice}},
                                  KnownBackend{"WebGpu", {kDevice}}};

constexpr std::array kOwnRemedies = {
    KnownRemedy{"float-matmuls",
                "Quantize them: onnxruntime.quantization.quantize_dynamic(model, output, "
                "op_types_to_quantize=['MatMul'], per_channel=True). "
                "'opline tune MODEL' measures the gain, and how far the outputs move."},
    KnownRemedy{"slow-load",
                "Save the model once with optimized_model_filepath, on the kind of machine that "
                "will run it. Then load that "
                "with ORT_DISABLE_ALL. 'opline tune MODEL' measures it."},
    KnownRemedy{"spinning",
                "Where cores are shared, set session.intra_op.allow_spinning to 0, or use fewer "
                "threads. 'opline tune MODEL' measures the gain."}};

}  // namespace

extern constexpr RuntimeInfo kRuntimeInfo{.name = "onnxruntime",
                                          .title = "ONNX Runtime",
                                          .importers = kImporters,
                                          .linkers = kLinkers,
                                          .backends = kBackends,
                                          .remedies = kOwnRemedies,
                                          .resolve = Resolve,
                                          .hook = &kHook,
                                          .run = &kRun};

}  // namespace opline::onnxruntime
