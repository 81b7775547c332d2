#include "models/onnx/shapes.h"

#include "base/strings.h"
#include "models/onnx/size_values.h"
#include "models/onnx/type_rules.h"

#include <unordered_set>

namespace opline::onnx {
namespace {

void Complete(Graph& graph, TensorId id, const TensorType& found) {
  if (id != kNoTensor) FillIn(graph.tensors[id].type, found);
}

// Exporters build the arguments of Slice and Reshape from scalars.
bool PassesValuesOn(const Node& node) {
  return IsOneOf(node.type, {"Identity", "Reshape", "Squeeze", "Unsqueeze"});
}

void InferForwards(Graph& graph, const Node& node) {
  if (const auto type = FirstOutputType(graph, node)) Complete(graph, node.Output(0), *type);
  if (PassesValuesOn(node) && node.Output(0) != kNoTensor) {
    Tensor& output = graph.tensors[node.Output(0)];
    if (!output.values) output.values = graph.tensors[node.Input(0)].values;
  }
  if (node.Output(0) != kNoTensor && !graph.tensors[node.Output(0)].values)
    graph.tensors[node.Output(0)].values = ComputeSizes(graph, node);
  if (node.type == "Split") {
    for (std::size_t i = 1; i < node.outputs.size(); ++i)
      Complete(graph, node.outputs[i], TypeOfPart(graph, node, i));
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
  std::unordered_set<TensorId> computed;
  for (const NodeId id : order) {
    const TensorId result = graph.nodes[id].Output(0);
    const Node& node = graph.nodes[id];
    const bool passes_constant = PassesValuesOn(node) && !computed.contains(node.Input(0));
    if (!graph.tensors[result].values && !passes_constant) computed.insert(result);
    InferForwards(graph, node);
    if (!graph.tensors[result].values) computed.erase(result);
  }
  // The graph may be given other shapes later.
  for (const TensorId id : computed) graph.tensors[id].values.reset();
}

}  // namespace opline::onnx
