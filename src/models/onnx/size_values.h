#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace opline::onnx {

// Exporters compute the arguments of Reshape, Slice and Expand from shapes, as short lists of
// integers. This works out such a list, for a node whose first output has its type already.
std::optional<std::vector<double>> ComputeSizes(const Graph& graph, const Node& node);

}  // namespace opline::onnx
