#pragma once

#include <optional>

#include "graph/dataflow.h"

namespace opline::openvino {

// Pairs the convolutions and matmuls with weights of two graphs, where no name helps, as in a
// TFLite file. Each is known by the size of its weights and by all of those before it, or after it.
// The result is indexed by the executed graph.
IdVector<NodeId, std::optional<NodeId>> PairProducts(const Graph& file,
                                                     const link::Dataflow& file_flow,
                                                     const Graph& executed,
                                                     const link::Dataflow& executed_flow);

}  // namespace opline::openvino
