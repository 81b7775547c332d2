#include "analysis/inside/planned_footprint.h"

#include <algorithm>

namespace opline {

std::optional<Footprint> PlanFootprint(const LayerCosts& costs, std::span<const Row> rows) {
  const Graph& graph = costs.graph();
  const link::Dataflow& flow = costs.flow();
  const std::vector<TensorId>& results = graph.subgraphs[kMainGraph].outputs;
  Footprint footprint{.is_planned = true};
  IdVector<NodeId, std::optional<std::uint32_t>> positions(graph.nodes.size());
  for (const Row& row : rows) {
    if (row.kind != StepKind::kLayer || row.steps.empty()) continue;
    for (const NodeId layer : row.layers) positions[layer] = footprint.steps.size();
    footprint.steps.push_back(row.steps.front());
  }
  if (results.empty() || footprint.steps.empty()) return std::nullopt;

  // The position of each tensor's last reader. A view, or a layer without a step, passes it back.
  IdVector<TensorId, std::uint32_t> needed_until(graph.tensors.size(), 0);
  IdVector<TensorId, bool> is_result(graph.tensors.size(), false);
  for (const TensorId id : results)
    needed_until[id] = footprint.steps.size() - 1, is_result[id] = true;
  for (auto id = flow.order.rbegin(); id != flow.order.rend(); ++id) {
    const Node& layer = graph.nodes[*id];
    if (costs.IsBookkeeping(*id)) continue;
    const std::optional<std::uint32_t> own = positions[*id];
    std::uint32_t until = own.value_or(0);
    for (const TensorId output : layer.outputs) {
      if (output == kNoTensor) continue;
      if (!own || costs.IsView(*id)) {
        until = std::max(until, needed_until[output]);
        is_result[layer.Input(0)] = is_result[layer.Input(0)] || is_result[output];
      } else if (needed_until[output] > *own || is_result[output]) {
        const std::optional<double> bytes = BytesOf(graph.tensors[output].type);
        if (!bytes || *bytes >= 0x1p62) return std::nullopt;
        footprint.blocks.push_back(
            {static_cast<std::uint64_t>(*bytes), *own, std::max(needed_until[output], *own)});
      }
    }
    for (const TensorId input : layer.inputs)
      needed_until[input] = std::max(needed_until[input], until);
  }
  return footprint.IsSound() && !footprint.blocks.empty() ? std::optional(footprint) : std::nullopt;
}

}  // namespace opline
