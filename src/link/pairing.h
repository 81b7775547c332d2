#pragma once

#include <optional>

#include "graph/dataflow.h"
#include "graph/graph.h"
#include "link/names.h"

namespace opline::link {

// A model as written, and what the runtime made of it.
struct GraphPair {
  GraphPair(const Graph& original_graph, const Graph& executed_graph, const NameIndex& name_index)
      : original(original_graph),
        executed(executed_graph),
        names(name_index),
        original_flow(original_graph),
        executed_flow(executed_graph) {}

  const Graph& original;
  const Graph& executed;
  const NameIndex& names;
  Dataflow original_flow;
  Dataflow executed_flow;
};

// The points at which the two graphs touch. All three are indexed by the executed graph.
struct Pairing {
  // The original tensor with the same values, whatever their layout or precision.
  IdVector<TensorId, std::optional<TensorId>> tensors;
  // Whether it also has the same layout and data type.
  IdVector<TensorId, bool> unchanged;
  // One layer that the node is known to carry out.
  IdVector<NodeId, std::optional<NodeId>> anchors;
};

Pairing PairGraphs(const GraphPair& graphs);

}  // namespace opline::link
