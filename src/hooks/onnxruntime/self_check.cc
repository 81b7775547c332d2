#include "hooks/onnxruntime/self_check.h"

#include <array>

#include "base/files.h"
#include "hooks/onnxruntime/describe.h"
#include "hooks/onnxruntime/session.h"
#include "wire/onnx/schema.h"

namespace opline::ort {
namespace {

constexpr std::int64_t kProbeElements = 1 << 15;  // Enough for a step to take measurable time.
constexpr std::array kProbeOperators = {"Neg", "Exp", "Sqrt"};

void AddFloatValue(protozero::pbf_writer& graph, std::uint32_t tag, const char* name) {
  protozero::pbf_writer value(graph, tag);
  value.add_string(onnx::value_info::kName, name);
  protozero::pbf_writer type(value, onnx::value_info::kType);
  protozero::pbf_writer(type, onnx::type::kTensor)
      .add_int32(onnx::tensor_type::kElementType, onnx::DataTypeCode("float32"));
}

std::string ProbeModel() {
  std::string bytes;
  protozero::pbf_writer model(bytes);
  model.add_int64(onnx::model::kIrVersion, 7);
  protozero::pbf_writer(model, onnx::model::kOpset).add_int64(onnx::opset::kVersion, 13);
  {
    protozero::pbf_writer graph(model, onnx::model::kGraph);
    graph.add_string(onnx::graph::kName, "probe");
    const char* input = "x";
    for (const char* type : kProbeOperators) {
      protozero::pbf_writer node(graph, onnx::graph::kNode);
      node.add_string(onnx::node::kInput, std::exchange(input, type));
      node.add_string(onnx::node::kOutput, type);
      node.add_string(onnx::node::kName, std::string("probe ") + type);
      node.add_string(onnx::node::kOpType, type);
    }
    AddFloatValue(graph, onnx::graph::kInput, "x");
    AddFloatValue(graph, onnx::graph::kOutput, input);
  }
  return bytes;
}

}  // namespace

Result<DispatchHook> FindAndCheckHook(const Api& api) {
  OPLINE_LET(hook, DispatchHook::Find(reinterpret_cast<const void*>(api.Run)));
  OPLINE_LET(scratch, TempDir::Create());
  const std::string model = ProbeModel();
  OPLINE_LET(session, Session::Create(api, {.model_bytes = model,
                                            .threads = 1,
                                            .profile_prefix = scratch.path() / "probe"}));
  OPLINE_TRY(session.AddInput("x", "float32", {kProbeElements},
                              std::string(kProbeElements * sizeof(float), '\0')));
  SessionSteps steps(0);
  steps.StartNoting();
  const Watch watch(steps);
  OPLINE_TRY(hook.Set(true));
  const Status ran = session.Run();
  session.DropOutputs();
  OPLINE_TRY(hook.Set(false));
  OPLINE_TRY(ran);
  OPLINE_LET(trace, session.EndProfiling());
  OPLINE_LET(spans, MatchLaunches(steps.StopNoting(), trace));
  if (spans.size() != kProbeOperators.size()) return Error{"the built-in profiler showed no steps"};
  return hook;
}

}  // namespace opline::ort
