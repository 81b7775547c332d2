#include "runtimes/onnxruntime/runner/self_check.h"

#include <algorithm>
#include <array>

#include "models/onnx/bytes/schema.h"
#include "runtimes/onnxruntime/runner/session.h"

namespace opline::onnxruntime {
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

Status CompareWithProfiler(const std::vector<SeenStep>& seen, const Trace& trace) {
  if (trace.nodes.size() != kProbeOperators.size())
    return Error{"the built-in profiler showed no steps"};
  for (const TraceSpan& span : trace.spans) {
    if (span.node == TraceSpan::kRun) continue;
    const TraceNode& theirs = trace.nodes[span.node];
    const auto ours = std::find_if(seen.begin(), seen.end(), [&](const SeenStep& step) {
      return step.node.name == theirs.name && step.node.index == theirs.index &&
             step.node.type == theirs.type && step.node.backend == theirs.backend;
    });
    if (ours == seen.end()) return Error{"it did not see '" + theirs.name + "'"};
    if (ours->node.inputs != theirs.inputs || ours->node.outputs != theirs.outputs)
      return Error{"it misread the shapes of '" + theirs.name + "'"};
    // The profiler's clock runs inside the wrapped function, so it can never show more. It is the
    // adjustable wall clock, hence the slack.
    if (Nanos(span.end_ns - span.begin_ns) * 9 / 10 > ours->time + std::chrono::microseconds(5))
      return Error{"it missed part of the time of '" + theirs.name + "'"};
  }
  return {};
}

}  // namespace

Result<DispatchHook> FindAndCheckHook(Runtime& runtime, const std::filesystem::path& scratch) {
  const Api& api = runtime.api();
  OPLINE_LET(hook, DispatchHook::Find(reinterpret_cast<const void*>(api.Run)));
  const std::string model = ProbeModel();
  OPLINE_LET(session,
             Session::Create(
                 api, {.model_bytes = model, .threads = 1, .profile_prefix = scratch / "probe"}));
  OPLINE_TRY(session.AddInputs(
      {{"x", "float32", {kProbeElements}, std::string(kProbeElements * sizeof(float), '\0')}}));
  SessionSteps steps(runtime, {});
  Watch watch(steps);
  watch.BeginRun(0, ShapeUse::kForRun);
  OPLINE_TRY(hook.Set(true));
  const Status ran = session.Run();
  session.DropOutputs();
  OPLINE_TRY(hook.Set(false));
  OPLINE_TRY(ran);
  OPLINE_LET(trace, session.EndProfiling());
  if (!steps.failure().empty()) return Error{steps.failure()};
  OPLINE_TRY(CompareWithProfiler(watch.Seen(), trace));
  return hook;
}

}  // namespace opline::onnxruntime
