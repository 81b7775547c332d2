#include "models/onnx/shapes.h"

#include "base/strings.h"
#include "models/onnx/type_rules.h"

namespace opline::onnx {
namespace {

void Complete(Graph& graph, TensorId id, const TensorType& found) {
  if (id != kNoTensor) FillIn(graph.tensors[id].type, found);
}

void InferForwards(Graph& graph, const Node& node) {
  if (const auto type = FirstOutputType(graph, node)) Complete(graph, node.Output(0), *type);
  // Exporters build the arguments of Slice and Reshape from scalars.
  if (IsOneOf(node.type, {"Identity", "Reshape", "Squeeze", "Unsqueeze"}) &&
      node.Output(0) != kNoTensor) {
    Tensor& output = graph.tensors[node.Output(0)];
    if (!output.values) output.values = graph.tensors[node.Input(0)].values;
  }
  // Its last result is the sum of its first two inputs.
  if (node.type.starts_with("Skip") && node.type.ends_with("LayerNormalization"))
    Complete(graph, node.Output(3), graph.tensors[node.Input(0)].type);
  if (node.type == "DynamicQuantizeLinear") {
    Complete(graph, node.Output(1), {"float32", Shape()});
    Complete(graph, node.Output(2), {"uint8", Shape()});
  }
}

}  // namespace

void InferTypes(Graph& graph) {
  std::vector<NodeId> order = graph.TopologicalOrder();
  std::erase_if(order, [&](NodeId id) {
    return !IsOneOf(graph.nodes[id].domain, {"", "ai.onnx", "com.microsoft"});
  });
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const Node& node = graph.nodes[*id];
    if (!KeepsShape(node.type)) continue;
    Complete(graph, node.Input(0), {"", graph.tensors[node.Output(0)].type.shape});
  }
  for (const NodeId id : order) InferForwards(graph, graph.nodes[id]);
}

}  // namespace opline::onnx
