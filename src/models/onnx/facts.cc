#include "models/onnx/facts.h"

#include "base/strings.h"
#include "graph/arithmetic.h"
#include "models/onnx/shapes.h"

namespace opline::onnx {
namespace {

void DeclareConvolution(const Graph& graph, Node& layer) {
  using Numbers = std::vector<std::int64_t>;
  const LayerSizes sizes(graph, layer);
  const std::uint8_t weights = layer.type == "QLinearConv" ? 3 : 1;
  const auto stride = layer.Get<Numbers>("strides", {1, 1});
  const auto dilation = layer.Get<Numbers>("dilations", {1, 1});
  const auto pads = layer.Get<Numbers>("pads", {0, 0, 0, 0});
  layer.facts.weight_input = weights;
  if (sizes.Rank(weights) != 4 || stride.size() != 2 || dilation.size() != 2 || pads.size() != 4)
    return;
  ConvolutionFacts facts{.stride = {stride[0], stride[1]},
                         .dilation = {dilation[0], dilation[1]},
                         .padding = {{{{pads[0], pads[1]}, {pads[2], pads[3]}}}}};
  if (layer.type != "ConvInteger") facts.bias_input = weights == 3 ? 8 : 2;
  if (const auto mode = layer.Get<std::string>("auto_pad", ""); mode.starts_with("SAME")) {
    facts.padding =
        SamePadding(facts, {sizes.Extent(0, 2), sizes.Extent(0, 3)},
                    {sizes.Extent(weights, 2), sizes.Extent(weights, 3)}, mode == "SAME_LOWER");
  }
  layer.facts.convolution = std::make_shared<ConvolutionFacts>(facts);
}

}  // namespace

void CompleteShapesAndCosts(Graph& graph) {
  InferTypes(graph);
  for (Node& layer : graph.nodes) {
    if (IsOneOf(layer.domain, {"", "ai.onnx", "com.microsoft"}))
      layer.facts.arithmetic = StandardArithmetic(graph, layer);
  }
}

void DeclareFacts(Graph& graph) {
  graph.is_known_by_layer_names = true;
  for (Node& layer : graph.nodes) {
    const bool is_standard = IsOneOf(layer.domain, {"", "ai.onnx", "com.microsoft"});
    if (is_standard && !layer.domain.empty())
      layer.facts.arithmetic = StandardArithmetic(graph, layer);
    if (is_standard && IsOneOf(layer.type, {"Conv", "ConvInteger", "FusedConv", "QLinearConv"}))
      DeclareConvolution(graph, layer);
    // Only the step's own operator tells: the runtime may fuse a float layer with its conversions.
    layer.facts.has_integer_weights = false;
    // These keep their trees, labels and weights in attributes.
    if (layer.domain == "ai.onnx.ml" || layer.type == "TfIdfVectorizer") continue;
    for (Attribute& attribute : layer.attributes) {
      attribute.is_setting =
          !attribute.name.starts_with("value") &&
          (std::holds_alternative<std::int64_t>(attribute.value) ||
           (is_standard && std::holds_alternative<std::vector<std::int64_t>>(attribute.value)));
    }
  }
}

}  // namespace opline::onnx
