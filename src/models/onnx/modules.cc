#include "models/onnx/modules.h"

#include <algorithm>

#include "base/strings.h"

namespace opline::onnx {
namespace {

// That of the outermost module has a class, but no path.
bool HasOrigin(const Node& node) { return !node.facts.module_class.empty(); }

// A convolution with a norm folded into it has the norm's scope, but its own weight's name.
void TakeModuleOfWeight(const Graph& graph, Node& node) {
  if (!link::IsProduct(node.type) ||
      (HasOrigin(node) && !Contains(node.facts.module_class, "Norm")))
    return;
  const Tensor& weight = graph.tensors[node.Input(1)];
  std::string_view path = weight.name;
  if (!weight.is_initializer || !RemoveSuffix(path, ".weight") || path == node.facts.module) return;
  const std::size_t rank = weight.type.shape.value_or(Shape()).size();
  node.facts.module = path;
  node.facts.module_class = rank > 2 ? node.type + std::to_string(rank - 2) + "d" : "Linear";
  node.facts.source.clear();
}

}  // namespace

void SettleModules(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, HasOrigin)) return;
  for (Node& node : graph.nodes) TakeModuleOfWeight(graph, node);
  // An operator that became several nodes keeps its origin on the last of them.
  const std::vector<NodeId> order = graph.TopologicalOrder();
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const Node& reader = graph.nodes[*id];
    for (const TensorId input : reader.inputs) {
      const std::optional<NodeId> producer = graph.tensors[input].producer;
      if (!producer || HasOrigin(graph.nodes[*producer])) continue;
      LayerFacts& facts = graph.nodes[*producer].facts;
      facts.module = reader.facts.module;
      facts.module_class = reader.facts.module_class;
    }
  }
}

}  // namespace opline::onnx
