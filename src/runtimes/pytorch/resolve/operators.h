#pragma once

#include <span>
#include <string_view>

#include "graph/graph.h"

// What PyTorch's operators compute, going by their names and their tensors.
namespace opline::pytorch {

struct OperatorCall {
  std::string_view type;               // "aten::linear"
  std::span<const TensorType> inputs;  // Only its tensors, with lists flattened.
  std::span<const TensorType> outputs;
  const Node* layer = nullptr;  // Which says what is a weight, if it has the same inputs.
};

OperatorKind KindOfOperator(std::string_view type);
Work WorkOf(const OperatorCall& call, const Graph& graph);

}  // namespace opline::pytorch
