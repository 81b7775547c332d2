#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace opline {

struct DecidedShape {
  NodeId layer;
  std::vector<std::string> inputs;  // Quoted.
};

// The first layer whose result has a size that depends on the values of some of these inputs, as
// opposed to their shapes.
std::optional<DecidedShape> FindShapeDecidedBy(const Graph& graph,
                                               const std::vector<TensorId>& inputs);

}  // namespace opline
