#include "link/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "graph/dataflow.h"
#include "graph/operators.h"

namespace opline::link {
namespace {

// A pattern that the runtime replaced by one layer leaves nodes that no layer is named after.
// They lie before the one that is.
std::vector<NodeId> TakeUnnamedAncestors(const Graph& graph, const Dataflow& flow, NodeId last,
                                         IdVector<NodeId, bool>& taken) {
  std::vector<NodeId> found;
  for (std::vector<NodeId> open = {last}; !open.empty();) {
    const Node& node = graph.nodes[open.back()];
    open.pop_back();
    for (const TensorId input : node.inputs) {
      const std::optional<NodeId> producer = graph.tensors[input].producer;
      if (!producer || taken[*producer] || flow.nature[input] != Nature::kVariable) continue;
      taken[*producer] = true;
      found.push_back(open.emplace_back(*producer));
    }
  }
  return found;
}

}  // namespace

std::string_view WhyInNoStep(const Graph& graph, const Dataflow& flow, NodeId id, bool has_layer) {
  const Node& node = graph.nodes[id];
  if (node.type == "Constant") return "constant";
  if (flow.nature[node.Output(0)] != Nature::kVariable) return "folded";
  if (!flow.reaches_output[id]) return "unused";
  const bool needs_no_work = IsNoOp(node.type) || IsLayout(node.type) || node.type == "Concat";
  if (needs_no_work) return "eliminated";
  return has_layer ? "not run" : "untraced";
}

SourceNames::SourceNames(const Graph& graph) {
  for (const NodeId id : graph.subgraphs[kMainGraph].nodes) {
    const Node& node = graph.nodes[id];
    if (!node.name.empty()) nodes_.try_emplace(node.name, id);
    for (const TensorId output : node.outputs)
      producers_.try_emplace(graph.tensors[output].name, id);
  }
  producers_.erase("");
}

// One node may become several layers, such as "flat/flatten" and "flat".
std::optional<NodeId> SourceNames::Find(std::string_view name, bool names_tensor) const {
  for (int cuts = 0; cuts < 3; ++cuts) {
    for (const auto* index : {names_tensor ? &producers_ : &nodes_, &producers_}) {
      if (const auto found = index->find(name); found != index->end()) return found->second;
    }
    const std::size_t slash = name.rfind('/');
    if (slash == std::string_view::npos) break;
    name = name.substr(0, slash);
  }
  return std::nullopt;
}

bool LinkToSource(const ModelSteps& subject, Graph source) {
  Model& model = subject.model;
  const SourceNames names(source);
  const Dataflow flow(source);
  IdVector<NodeId, std::optional<NodeId>> nodes;  // By the runtime's layer.
  IdVector<NodeId, bool> copies;                  // Of a node's result, which the runtime added.
  IdVector<NodeId, bool> taken(source.nodes.size(), false);
  std::size_t matched = 0;
  for (const Node& layer : model.graph.nodes) {
    const bool names_tensor = layer.Get<std::string>("named_after", "") == "output";
    const std::optional<NodeId> node = nodes[nodes.Add(names.Find(layer.name, names_tensor))];
    copies.Add(node && taken[*node] && layer.type == "Identity");
    if (!node) continue;
    taken[*node] = true;
    ++matched;
  }
  if (2 * matched <= nodes.size()) {
    model.warnings.push_back(
        fmt::format("the model file was ignored, as it has names for only {} of the runtime's {}",
                    matched, Count(nodes.size(), "layer")));
    return false;
  }
  std::map<NodeId, std::vector<NodeId>> ancestors;
  for (const std::optional<NodeId> node : nodes) {
    if (node && !ancestors.contains(*node))
      ancestors[*node] = TakeUnnamedAncestors(source, flow, *node, taken);
  }

  IdVector<NodeId, bool> ran(source.nodes.size(), false);
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    if (step.layers.size() == 1 && copies[step.layers.front()]) step.kind = StepKind::kInserted;
    std::set<NodeId> layers;
    for (const NodeId layer : step.layers) {
      if (!nodes[layer]) continue;
      const std::vector<NodeId>& before = ancestors[*nodes[layer]];
      layers.insert(*nodes[layer]);
      layers.insert(before.begin(), before.end());
      if (!before.empty()) step.link = Link::kInferred;
    }
    step.layers.assign(layers.begin(), layers.end());
    step.names_its_row = false;
    if (step.kind != StepKind::kLayer) continue;
    if (layers.empty()) step.kind = StepKind::kUnmapped;
    for (const NodeId layer : layers) ran[layer] = true;
  }
  std::map<NodeId, std::string> reasons;
  for (const RemovedLayer& removed : std::exchange(model.removed, {})) {
    if (nodes[removed.layer]) reasons[*nodes[removed.layer]] = removed.reason;
  }
  for (const NodeId id : source.nodes.ids()) {
    if (!ran[id])
      model.removed.push_back({id, reasons.contains(id)
                                       ? reasons[id]
                                       : std::string(WhyInNoStep(source, flow, id, taken[id]))});
  }
  model.graph = std::move(source);
  return true;
}

}  // namespace opline::link
