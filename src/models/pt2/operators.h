#pragma once

#include <span>
#include <string_view>

#include "graph/graph.h"

// What PyTorch's operators compute, going by their names and their tensors.
namespace opline::pt2 {

struct OperatorCall {
  std::string_view type;               // "aten::linear"
  std::span<const TensorType> inputs;  // Only its tensors, with lists flattened.
  std::span<const TensorType> outputs;
  // It says what is a weight, if it has the same inputs, and has a pool's "kernel_size", as "3x3".
  const Node* layer = nullptr;
};

// "aten::relu_" is "relu".
std::string_view BareName(std::string_view type);
OperatorKind KindOfOperator(std::string_view type);
Work WorkOf(const OperatorCall& call, const Graph& graph);

}  // namespace opline::pt2
