#include "link/removed.h"

#include <algorithm>

#include "graph/operators.h"

namespace opline::link {

std::vector<RemovedLayer> ListRemoved(const GraphPair& graphs, const Claims& claims,
                                      const IdVector<NodeId, bool>& ran,
                                      const IdVector<NodeId, bool>& holds_strays) {
  const Graph& graph = graphs.original;
  const Dataflow& flow = graphs.original_flow;
  IdVector<NodeId, bool> claimed(graph.nodes.size(), false);
  IdVector<TensorId, bool> computed(graph.tensors.size(), false);
  IdVector<SubgraphId, bool> entered(graph.subgraphs.size(), false);
  entered[kMainGraph] = true;
  for (const Claim& claim : claims.nodes) {
    for (const NodeId id : claim.layers) {
      claimed[id] = true;
      for (const TensorId output : graph.nodes[id].outputs) computed[flow.twin[output]] = true;
      if (ran[id]) entered[graph.nodes[id].subgraph] = true;
    }
  }
  for (const SubgraphId id : graph.subgraphs.ids()) {
    const Subgraph& subgraph = graph.subgraphs[id];
    if (subgraph.is_call && subgraph.parent) {
      entered[id] = entered[id] || entered[graph.nodes[*subgraph.parent].subgraph];
    }
  }

  const auto reason = [&](NodeId id) -> std::string_view {
    const Node& layer = graph.nodes[id];
    const TensorId output = layer.Output(0);
    const std::optional<NodeId> container = graph.subgraphs[layer.subgraph].parent;
    if (container && holds_strays[*container] && flow.nature[output] != Nature::kConstant)
      return kUntraced;
    if (claimed[id] || !entered[layer.subgraph]) return "not run";
    if (layer.type == "Constant") return "constant";
    if (IsNoOp(layer.type) || graph.IsCall(id)) return "eliminated";
    if (flow.nature[output] == Nature::kConstant || layer.type == "If") return "folded";
    if (computed[flow.twin[output]]) return "merged";
    if (flow.nature[output] == Nature::kShape) return "folded";
    if (claims.eliminated[id] && !IsProduct(layer.type)) return "eliminated";
    if (IsLayout(layer.type) || IsQuantization(layer.type)) return "eliminated";
    return flow.reaches_output[id] ? kUntraced : "unused";
  };
  std::vector<RemovedLayer> removed;
  for (const NodeId id : graph.nodes.ids()) {
    if (!ran[id]) removed.push_back({id, std::string(reason(id))});
  }
  std::sort(removed.begin(), removed.end(),
            [&](const auto& a, const auto& b) { return graph.Before(a.layer, b.layer); });
  return removed;
}

}  // namespace opline::link
