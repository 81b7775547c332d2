#include "runtimes/llama/resolve/step_work.h"

#include <cmath>

#include "base/strings.h"
#include "graph/arithmetic.h"
#include "graph/resized_layer.h"

namespace opline::llama {
namespace {

Arithmetic OwnArithmetic(std::string_view type, const LayerSizes& sizes) {
  if (IsOneOf(type, {"MUL_MAT", "MUL_MAT_ID"})) return {sizes.Out() * sizes.Extent(0, -1)};
  if (type.starts_with("GEGLU")) return Arithmetic{0, 5, 1} * sizes.Out();
  if (type == "SWIGLU") return Arithmetic{0, 3, 1} * sizes.Out();
  // These two also clamp both halves.
  if (IsOneOf(type, {"SWIGLU_OAI", "SWIGLU_CLAMP"})) return Arithmetic{0, 6, 1} * sizes.Out();
  if (IsOneOf(type, {"REGLU", "CLAMP"})) return Arithmetic{0, 2} * sizes.Out();
  // The comparisons that rank a token's experts.
  if (type == "ARGSORT") return {0, sizes.In(0) * std::ceil(std::log2(sizes.Extent(0, -1)))};
  if (type == "TOP_K") return {0, sizes.In(0)};
  return Arithmetic() * (IsOneOf(type, {"SET_ROWS", "IM2COL"}) ? sizes.Out() : kUnknownSize);
}

}  // namespace

void DeclareLayerFacts(Graph& graph) {
  for (Node& layer : graph.nodes) {
    layer.facts.arithmetic = IfKnown(OwnArithmetic(layer.type, {graph, layer}));
    layer.facts.weight_input = 0;
    layer.facts.has_unknown_traffic =
        IsOneOf(layer.type, {"SET_ROWS", "FLASH_ATTN_EXT", "MUL_MAT_ID", "ADD_ID"});
    for (Attribute& attribute : layer.attributes) attribute.is_setting = true;
  }
}

Work WorkOfStep(const Graph& graph, const Step& step) {
  const Node& layer = graph.nodes[step.layers.front()];
  if (step.outputs.empty() || layer.type != step.type || layer.inputs.size() != step.inputs.size())
    return {};
  Work cost = WorkOfResized(graph, step.layers.front(), step.inputs,
                            std::span(step.outputs).first(1), DeclareLayerFacts);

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

}  // namespace opline::llama
