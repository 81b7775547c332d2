#include "link/linker.h"

#include "link/layer_order.h"

namespace opline::link {

void LetShapesFollowInputs(const ModelSteps& subject) {
  Profile& profile = subject.profile;
  RunShapes shapes{.tensors = {{kNoTensor}}};
  for (const StepId id : subject.steps) shapes.steps.push_back({id, 1});
  std::map<InputsId, ShapesId> by_inputs;
  for (Run& run : profile.runs) {
    if (&profile.models[run.model] != &subject.model || !run.inputs || run.shapes) continue;
    const auto [entry, is_new] = by_inputs.try_emplace(*run.inputs);
    if (is_new) entry->second = profile.shapes.Add(shapes);
    run.shapes = entry->second, run.shape_sizes = run.input_sizes;
  }
}

Status LinkModel(const ModelSteps& subject, std::optional<LinkTarget> target) {
  if (target) {
    const Linker& linker = *target->linker;
    const bool has_own_layers = !subject.model.graph.nodes.empty();
    if (!has_own_layers && target->executed && linker.from_executed_graph != nullptr)
      return linker.from_executed_graph(subject, std::move(target->file), *target->executed);
    if (!has_own_layers && linker.from_step_names != nullptr)
      return linker.from_step_names(subject, std::move(target->file));
    const Status linked = linker.from_own_layers(subject, std::move(target->file));
    if (!linked && !target->is_attached) return linked.error();
    if (!linked)
      subject.model.warnings.push_back("an attached graph was ignored: " + linked.error().what);
  }
  for (const StepId id : subject.steps) OrderLayers(subject.model.graph, subject.profile.steps[id]);
  return {};
}

}  // namespace opline::link
