#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace opline::onnx {

// Whether an operator's first output has the shape of its first input.
bool KeepsShape(std::string_view type);

// What the node's inputs and attributes imply. Empty for an operator that has no rule.
std::optional<TensorType> FirstOutputType(const Graph& graph, const Node& node);
// Of one of a Split's outputs.
TensorType TypeOfPart(const Graph& graph, const Node& split, std::size_t output);

}  // namespace opline::onnx
