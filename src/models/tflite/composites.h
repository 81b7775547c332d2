#pragma once

#include <optional>

#include "graph/graph.h"

// A composite operator names a subgraph that spells it out, which a runtime may run in its place.
namespace opline::tflite {

inline std::optional<SubgraphId> DecompositionOf(const Graph& graph, NodeId id) {
  const auto number = graph.nodes[id].Get<std::int64_t>("decomposition_subgraph_index", 0);
  if (number <= 0 || number >= std::ssize(graph.subgraphs)) return std::nullopt;
  return static_cast<SubgraphId>(number);
}

inline IdVector<SubgraphId, bool> FindDecompositions(const Graph& graph) {
  IdVector<SubgraphId, bool> found(graph.subgraphs.size(), false);
  for (const NodeId id : graph.nodes.ids()) {
    if (const auto inner = DecompositionOf(graph, id)) found[*inner] = true;
  }
  return found;
}

}  // namespace opline::tflite
