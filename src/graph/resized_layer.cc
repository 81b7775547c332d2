#include "graph/resized_layer.h"

#include "graph/layer_costs.h"
#include "graph/standard_facts.h"

namespace opline {

Work WorkOfResized(const Graph& graph, NodeId layer, std::span<const TensorType> inputs,
                   std::span<const TensorType> outputs, void (*declare_facts)(Graph&)) {
  const Node& original = graph.nodes[layer];
  if (outputs.empty() || original.inputs.size() != inputs.size()) return {};
  Graph alone;
  alone.format = graph.format;
  Node node{.type = original.type, .attributes = original.attributes};
  std::erase_if(node.attributes,
                [](const Attribute& one) { return std::holds_alternative<TensorId>(one.value); });
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool is_weight = graph.tensors[original.inputs[i]].is_initializer;
    node.inputs.push_back(alone.tensors.Add({.type = inputs[i], .is_initializer = is_weight}));
  }
  for (const TensorType& type : outputs)
    node.outputs.push_back(alone.tensors.Add({.type = type, .producer = NodeId()}));
  const NodeId id = alone.nodes.Add(node);
  alone.subgraphs[kMainGraph].nodes = {id};
  if (declare_facts != nullptr) declare_facts(alone);
  DeclareStandardFacts(alone);
  const LayerCosts costs(alone);
  return {costs.ArithmeticOf(id), costs.TrafficOf({&id, 1})};
}

}  // namespace opline
