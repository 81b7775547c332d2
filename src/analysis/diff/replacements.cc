#include "analysis/diff/replacements.h"

#include <map>
#include <set>

#include "graph/operators.h"

namespace opline {

std::vector<Replacement> FindReplacements(const std::array<const Graph*, 2>& graphs,
                                          const std::array<const link::Dataflow*, 2>& flows,
                                          const LayerMatches& matches) {
  // By the matched layers that read a region, as the first graph numbers them.
  std::map<std::set<NodeId>, Replacement> by_readers;
  for (const int side : {0, 1}) {
    const Graph& graph = *graphs[side];
    const link::Dataflow& flow = *flows[side];
    IdVector<NodeId, bool> seen(graph.nodes.size(), false);
    const auto take = [&](NodeId id, std::vector<NodeId>& region) {
      const Node& layer = graph.nodes[id];
      if (seen[id] || matches[side][id] || IsProduct(layer.facts.kind) ||
          flow.nature[layer.Output(0)] != link::Nature::kVariable)
        return;
      seen[id] = true;
      region.push_back(id);
    };
    for (const NodeId start : flow.order) {
      std::vector<NodeId> region;
      std::set<NodeId> readers;
      bool converts_only = true;
      take(start, region);
      // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
      for (std::size_t i = 0; i < region.size(); ++i) {
        const Node& layer = graph.nodes[region[i]];
        converts_only = converts_only && (link::IsQuantization(layer.type) || layer.type == "Cast");
        for (const NodeId reader : flow.consumers[layer.Output(0)]) {
          if (const std::optional<NodeId> match = matches[side][reader])
            readers.insert(side == 0 ? reader : *match);
          take(reader, region);
        }
        for (const TensorId input : layer.inputs) {
          if (const auto producer = graph.tensors[input].producer) take(*producer, region);
        }
      }
      if (converts_only) continue;
      std::vector<NodeId>& layers = by_readers[readers][side];
      layers.insert(layers.end(), region.begin(), region.end());
    }
  }
  std::vector<Replacement> found;
  for (auto& [readers, replacement] : by_readers) {
    if (!replacement[0].empty() && !replacement[1].empty()) found.push_back(std::move(replacement));
  }
  return found;
}

}  // namespace opline
