#include "models/tflite/facts.h"

#include "base/strings.h"
#include "graph/arithmetic.h"

namespace opline::tflite {
namespace {

// Of the operators that the standard vocabulary lacks. A filter has its outputs first, but a
// depthwise one last.
Arithmetic OwnArithmetic(std::string_view type, const LayerSizes& sizes) {
  const double out = sizes.Out(), filter = sizes.In(1), bias = sizes.Has(2) ? out : 0;
  if (IsOneOf(type, {"CONV_2D", "FULLY_CONNECTED"}))
    return {out * filter / sizes.Extent(1, 0), bias};
  if (IsOneOf(type, {"DEPTHWISE_CONV_2D", "CONV_3D"}))
    return {out * filter / sizes.Extent(1, -1), bias};
  if (type == "TRANSPOSE_CONV")
    return {sizes.In(2) * filter / sizes.Extent(1, -1), sizes.Has(3) ? out : 0};
  if (type == "BATCH_MATMUL") return {out * sizes.Extent(0, sizes.Flag("adj_x") ? -2 : -1)};
  if (IsOneOf(type, {"MAX_POOL_2D", "AVERAGE_POOL_2D"}))
    return {0, out * sizes.Number("filter_width") * sizes.Number("filter_height")};
  if (type == "INSTANCE_NORM") return Arithmetic{2, 3} * out;
  if (type == "RESIZE_BILINEAR") return {4 * out};
  return type == "SQUARED_DIFFERENCE" ? Arithmetic{0, 2 * out} : Arithmetic{kUnknownSize};
}

// Sizes and axes have the type of quantized biases, so only position tells them apart.
std::optional<std::uint32_t> ParameterInputs(std::string_view type) {
  // Its first input is the shape of its result.
  if (type == "TRANSPOSE_CONV") return ~1U;
  if (IsOneOf(type, {"ADD", "SUB", "MUL", "DIV", "PRELU"})) return UINT32_MAX;
  if (type != link::CommonType(type) || type.starts_with("RESIZE")) return 1;
  return std::nullopt;
}

ConvolutionFacts ConvolutionOf(const Node& layer, const LayerSizes& sizes) {
  const auto number = [&](std::string_view name) { return layer.Get<std::int64_t>(name, 1); };
  ConvolutionFacts facts{.has_channels_last = true,
                         .stride = {number("stride_h"), number("stride_w")},
                         .dilation = {number("dilation_h_factor"), number("dilation_w_factor")},
                         .bias_input = 2};
  if (layer.Get<std::string>("padding", "") == "VALID") {
    facts.padding.emplace();
  } else {
    facts.padding = SamePadding(facts, {sizes.Extent(0, 1), sizes.Extent(0, 2)},
                                {sizes.Extent(1, 1), sizes.Extent(1, 2)}, false);
  }
  return facts;
}

}  // namespace

void DeclareFacts(Graph& graph) {
  for (Node& layer : graph.nodes) {
    if (layer.domain.empty())
      layer.facts.arithmetic = IfKnown(OwnArithmetic(layer.type, {graph, layer}));
    if (IsOneOf(layer.type, {"CONV_2D", "DEPTHWISE_CONV_2D"}))
      layer.facts.convolution =
          std::make_shared<ConvolutionFacts>(ConvolutionOf(layer, {graph, layer}));
    if (!layer.facts.parameter_inputs) layer.facts.parameter_inputs = ParameterInputs(layer.type);
    layer.facts.has_unknown_traffic = IsOneOf(layer.type, {"WHILE", "IF"});
    for (Attribute& attribute : layer.attributes) attribute.is_setting = true;
  }
}

}  // namespace opline::tflite
