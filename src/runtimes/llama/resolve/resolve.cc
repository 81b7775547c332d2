#include "runtimes/llama/resolve/resolve.h"

#include "runtimes/llama/abi/llama.h"
#include "runtimes/llama/resolve/layers.h"
#include "runtimes/llama/resolve/step_work.h"

namespace opline::llama {
namespace {

// Opline 0.1 recorded a run's items as the shapes of two inputs: "tokens" has their number, and
// "context" the least and the most that may have come before them.
void ReadItemsFromInputs(Profile& profile, const Model& model) {
  for (Run& run : profile.runs) {
    if (!run.inputs || &profile.models[run.model] != &model) continue;
    for (const auto& [name, type] : profile.inputs[*run.inputs]) {
      if (!type.shape || type.shape->empty()) continue;
      const std::int64_t first = type.shape->front();
      if (first < 0 || first > INT32_MAX) continue;
      if (name == "tokens") run.items = static_cast<std::uint32_t>(first);
      if (name == "context") run.context = static_cast<std::int32_t>(first);
    }
    if (run.items > 0) run.inputs.reset();
  }
}

}  // namespace

Status Resolve(const link::ModelSteps& subject) {
  Model& model = subject.model;
  if (model.runtime == kRuntime && subject.inputs.common)
    ReadItemsFromInputs(subject.profile, model);
  if (PropertyOf(model.properties, "graph") != "ggml") return {};
  SettleLayers(subject);
  DeclareLayerFacts(model.graph);
  model.shapes_by_step = model.has_weight_formats = true;
  model.work_of_step = WorkOfStep;
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    if (step.kind == StepKind::kLayer && !step.work) step.work = WorkOfStep(model.graph, step);
  }
  return {};
}

}  // namespace opline::llama
