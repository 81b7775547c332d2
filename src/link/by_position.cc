#include "link/by_position.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::link {

std::optional<NodeId> NodeAtPositionOf(const Graph& file, const Node& layer) {
  if (static_cast<std::size_t>(layer.subgraph) >= file.subgraphs.size()) return std::nullopt;
  const std::vector<NodeId>& nodes = file.subgraphs[layer.subgraph].nodes;
  return layer.index < nodes.size() ? std::optional(nodes[layer.index]) : std::nullopt;
}

Result<Owners> MoveStepsToFile(
    const ModelSteps& subject, const Graph& file,
    const std::function<Placement(Step& step, const Node& layer)>& place) {
  Owners owners(file.nodes.size());
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    for (const NodeId own : std::exchange(step.layers, {})) {
      const Node& layer = subject.model.graph.nodes[own];
      const Placement placement = place(step, layer);
      if (placement.node) {
        owners[step.layers.emplace_back(*placement.node)] = id;
      } else if (placement.must_be_found) {
        return Error{fmt::format("operator {} is {} in the profile, and not in the model's file",
                                 subject.model.graph.Address(own), layer.type),
                     "give --model the very file that was profiled"};
      }
    }
    step.module.reset();
    if (step.kind == StepKind::kLayer && step.layers.empty()) step.kind = StepKind::kUnmapped;
  }
  return owners;
}

void AdoptFile(Model& model, Graph file, const Dataflow& flow, const Owners& owners,
               const IdVector<SubgraphId, bool>& inlined, std::string_view advice) {
  IdVector<SubgraphId, bool> ran(file.subgraphs.size(), false);
  for (const NodeId id : file.nodes.ids()) {
    if (owners[id]) ran[file.nodes[id].subgraph] = true;
  }
  model.removed.clear();
  std::size_t untraced = 0;
  for (const NodeId id : file.nodes.ids()) {
    const Node& layer = file.nodes[id];
    if (owners[id] || inlined[layer.subgraph]) continue;
    std::string reason = IsLayout(CommonType(layer.type)) ? "eliminated" : "untraced";
    if (flow.nature[layer.Output(0)] == Nature::kConstant) reason = "folded";
    if (!ran[layer.subgraph] && layer.subgraph != kMainGraph) reason = "not run";
    untraced += reason == "untraced" ? 1 : 0;
    model.removed.push_back({id, reason});
  }
  model.graph = std::move(file);
  if (untraced > 0) {
    model.warnings.push_back(
        fmt::format("{} could not be traced to any step; {}", Count(untraced, "layer"), advice));
  }
}

}  // namespace opline::link
