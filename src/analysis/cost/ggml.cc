#include "analysis/cost/ggml.h"

#include "base/strings.h"

namespace opline {

StepCost CostOfGgmlStep(const Graph& graph, const Step& step) {
  const Node& layer = graph.nodes[step.layers.front()];
  if (step.outputs.empty() || layer.type != step.type || layer.inputs.size() != step.inputs.size())
    return {};
  Graph alone;
  alone.format = graph.format;
  Node node{.type = layer.type, .outputs = {alone.tensors.Add({.type = step.outputs.front()})}};
  for (std::size_t i = 0; i < step.inputs.size(); ++i)
    node.inputs.push_back(alone.tensors.Add(
        {.type = step.inputs[i], .is_initializer = graph.tensors[layer.inputs[i]].is_initializer}));
  const NodeId id = alone.nodes.Add(node);
  alone.subgraphs[kMainGraph].nodes = {id};
  alone.tensors[node.Output(0)].producer = id;
  const LayerCosts costs(alone);
  StepCost cost{costs.ArithmeticOf(id), costs.TrafficOf({&id, 1})};

  // What is known to be fused is scaling the result by a weight.
  const auto elements = ElementCount(step.outputs.front().shape.value_or(Shape{kUnknownExtent}));
  for (const NodeId member : std::span(step.layers).subspan(1)) {
    const Tensor& weight = graph.tensors[graph.nodes[member].Input(1)];
    const std::optional<double> bytes = BytesOf(weight.type);
    if (!IsOneOf(graph.nodes[member].type, {"MUL", "ADD"}) || !weight.is_initializer || !bytes ||
        !elements)
      return {};
    if (cost.arithmetic) cost.arithmetic->simple += static_cast<double>(*elements);
    if (cost.traffic) cost.traffic->weights += *bytes;
  }
  return cost;
}

}  // namespace opline
