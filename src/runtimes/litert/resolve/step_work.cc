#include "runtimes/litert/resolve/step_work.h"

#include "base/strings.h"

namespace opline::litert {

Status DeclareWorkDoneOnce(const link::ModelSteps& subject) {
  const Graph& graph = subject.model.graph;
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    if (step.kind != StepKind::kLayer || step.layers.size() != 1) continue;
    const Node& layer = graph.nodes[step.layers.front()];
    if (IsOneOf(layer.type, {"DEQUANTIZE", "DENSIFY"}) &&
        graph.tensors[layer.Input(0)].is_initializer)
      step.work = {Arithmetic(), Traffic()};
  }
  return {};
}

}  // namespace opline::litert
