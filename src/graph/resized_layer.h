#pragma once

#include <span>

#include "graph/graph.h"

namespace opline {

// The work of a layer when its tensors have these types. `declare_facts` may be null.
Work WorkOfResized(const Graph& graph, NodeId layer, std::span<const TensorType> inputs,
                   std::span<const TensorType> outputs, void (*declare_facts)(Graph&) = nullptr);

}  // namespace opline
