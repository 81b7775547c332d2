#include "link/layer_order.h"

#include <algorithm>
#include <set>

#include "graph/standard_facts.h"

namespace opline::link {

// A function call never ranks first, as it does no work.
void OrderLayers(const Graph& graph, Step& step) {
  std::vector<NodeId>& layers = step.layers;
  if (layers.empty()) return;
  const auto before = [&](NodeId a, NodeId b) { return graph.Before(a, b); };
  std::sort(layers.begin(), layers.end(), before);
  const NodeId main = *std::min_element(layers.begin(), layers.end(), [&](NodeId a, NodeId b) {
    return Priority(KindOf(graph.nodes[a])) < Priority(KindOf(graph.nodes[b]));
  });
  std::set<NodeId, decltype(before)> others(layers.begin(), layers.end(), before);
  for (NodeId id : layers) {
    while (const auto parent = graph.subgraphs[graph.nodes[id].subgraph].parent) {
      if (graph.IsCall(*parent)) others.insert(*parent);
      id = *parent;
    }
  }
  others.erase(main);
  layers = {main};
  if (step.kind == StepKind::kLayer) layers.insert(layers.end(), others.begin(), others.end());
}

}  // namespace opline::link
