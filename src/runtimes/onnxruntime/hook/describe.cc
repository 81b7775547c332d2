#include "runtimes/onnxruntime/hook/describe.h"

#include "runtimes/onnxruntime/abi/trace/step_names.h"
#include "runtimes/onnxruntime/hook/session_steps.h"

namespace opline::onnxruntime {
namespace {

std::vector<opline_tensor> Tensors(const std::vector<TensorType>& types) {
  std::vector<opline_tensor> tensors;
  tensors.reserve(types.size());
  for (const auto& [data_type, shape] : types) {
    tensors.push_back({.data_type = data_type.c_str(),
                       .shape = shape ? shape->data() : nullptr,
                       .rank = shape ? static_cast<std::int32_t>(shape->size()) : -1});
  }
  return tensors;
}

}  // namespace

void DescribeStep(opline_id model, opline_id id, const TraceNode& node, opline_id inputs) {
  const std::vector<opline_tensor> read = Tensors(node.inputs);
  const std::vector<opline_tensor> written = Tensors(node.outputs);
  const std::string name = WithVisibleNuls(node.name);
  opline_step_info info{.size = sizeof(info),
                        .name = name.c_str(),
                        .type = node.type.c_str(),
                        .backend = node.backend.c_str(),
                        .inputs = read.data(),
                        .input_count = read.size(),
                        .outputs = written.data(),
                        .output_count = written.size(),
                        .shapes_for = inputs};
  if (IsAsynchronous(node.backend)) info.flags |= OPLINE_STEP_LAUNCH_ONLY;
  if (WaitsForDevice(node)) info.flags |= OPLINE_STEP_WAITS;
  opline_update_step(model, id, &info);
}

void DescribeShapes(SessionSteps& session, ShapeReading& reading, ShapeUse use,
                    const hook::GivenInputs& inputs) noexcept try {
  // Without inputs it is a runner's run, and all of those are alike.
  if (inputs.id != 0) session.RecordShapes(reading, inputs.Hash());
  if (use != ShapeUse::kForSteps) return;
  for (const SeenStep& step : session.StepsIn(reading))
    DescribeStep(session.model(), step.id, step.node, inputs.id);
} catch (const std::bad_alloc&) {
  return;  // The shapes stay unknown.
}

}  // namespace opline::onnxruntime
