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

bool DifferInSize(const Tensor& a, const Tensor& b) {
  if (!a.type.shape || !b.type.shape) return false;
  const auto ours = ElementCount(*a.type.shape), theirs = ElementCount(*b.type.shape);
  return ours && theirs && *ours != *theirs;
}

bool IsFoldable(const Node& layer, const Dataflow& flow) {
  return layer.Output(0) != kNoTensor && flow.nature[layer.Output(0)] == Nature::kConstant;
}

Result<Owners> MoveStepsToFile(
    const ModelSteps& subject, const Graph& file,
    const std::function<Placement(Step& step, const Node& layer)>& place) {
  std::vector<std::vector<NodeId>> moved;
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    std::vector<NodeId>& nodes = moved.emplace_back();
    for (const NodeId own : step.layers) {
      const Node& layer = subject.model.graph.nodes[own];
      const Placement placement = place(step, layer);
      if (placement.nodes.empty() && placement.must_be_found) {
        return Error{fmt::format("operator {} is {} in the profile, and not in the model's file",
                                 subject.model.graph.Address(own), layer.type),
                     "give --model the very file that was profiled"};
      }
      nodes.insert(nodes.end(), placement.nodes.begin(), placement.nodes.end());
    }
  }
  Owners owners(file.nodes.size());
  for (std::size_t i = 0; i < moved.size(); ++i) {
    Step& step = subject.profile.steps[subject.steps[i]];
    step.layers = std::move(moved[i]);
    step.module.reset();
    if (step.kind != StepKind::kLayer) continue;
    if (step.layers.empty()) step.kind = StepKind::kUnmapped;
    for (const NodeId node : step.layers) owners[node] = subject.steps[i];
  }
  return owners;
}

void AdoptFile(Model& model, Graph file, const Dataflow& flow, const Owners& owners,
               const IdVector<SubgraphId, bool>& inlined, std::string_view advice, SubgraphId entry,
               const std::set<NodeId>& needing_no_step) {
  IdVector<SubgraphId, bool> ran(file.subgraphs.size(), false);
  for (const NodeId id : file.nodes.ids()) {
    if (owners[id]) ran[file.nodes[id].subgraph] = true;
  }
  model.removed.clear();
  std::size_t untraced = 0;
  for (const NodeId id : file.nodes.ids()) {
    const Node& layer = file.nodes[id];
    if (owners[id] || inlined[layer.subgraph]) continue;
    std::string reason = IsLayout(CommonType(layer.type)) || needing_no_step.contains(id)
                             ? "eliminated"
                             : "untraced";
    if (IsFoldable(layer, flow)) reason = "folded";
    if (!ran[layer.subgraph] && layer.subgraph != entry) reason = "not run";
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
