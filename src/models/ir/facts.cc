#include "base/strings.h"
#include "graph/arithmetic.h"
#include "graph/attention.h"
#include "models/ir/format.h"

namespace opline::ir {
namespace {

double ProductOf(const std::string& list) {
  double product = list.empty() ? kUnknownSize : 1;
  for (const std::string_view part : Split(list, ", ")) {
    if (!part.empty()) product *= ParseNumber<double>(part).value_or(kUnknownSize);
  }
  return product;
}

// Only for the operators that are not simply ONNX's under another name.
std::optional<Arithmetic> OwnArithmetic(const Node& layer, const LayerSizes& sizes) {
  const std::string& type = layer.type;
  if (IsOneOf(type, {"Convolution", "GroupConvolution"}))
    return Arithmetic{sizes.Out() * sizes.In(1) / sizes.OutExtent(1)};
  if (type.ends_with("ConvolutionBackpropData"))
    return Arithmetic{sizes.In(0) * sizes.In(1) / sizes.Extent(0, 1)};
  if (type == "MatMul") {
    const bool is_transposed =
        layer.Get<std::string>("transpose_a", "") == "true" && sizes.Rank(0) > 1;
    return Arithmetic{sizes.Out() * sizes.Extent(0, is_transposed ? -2 : -1)};
  }
  if (IsOneOf(type, {"MaxPool", "AvgPool"}))
    return Arithmetic{0, sizes.Out() * ProductOf(layer.Get<std::string>("kernel", ""))};
  if (type == "MVN") return Arithmetic{1, 3} * sizes.Out();
  if (type == "FakeQuantize") return Arithmetic{0, 6} * sizes.Out();
  if (type == "ScaledDotProductAttention") {
    const double scores = sizes.In(0) / sizes.Extent(0, -1) * sizes.Extent(1, -2);
    Arithmetic each = kSoftmax;
    each += {sizes.Extent(0, -1) + sizes.Extent(2, -1)};
    return each * scores;
  }
  return std::nullopt;
}

}  // namespace

void DeclareFacts(Graph& graph) {
  for (Node& layer : graph.nodes) {
    if (const std::optional<Arithmetic> own = OwnArithmetic(layer, {graph, layer}))
      layer.facts.arithmetic = IfKnown(*own);
    if (layer.type == "MVN") layer.facts.kind = OperatorKind::kNormalization;
    if (layer.type == "FakeQuantize") {
      layer.facts.kind = OperatorKind::kQuantization;
      layer.facts.parameter_inputs = 1;
    }
    // Converted from PyTorch: "__module.layer1.0.conv1/aten::_convolution/Convolution".
    if (std::string_view name = layer.name; RemovePrefix(name, "__module."))
      layer.facts.module = name.substr(0, name.find('/'));
    for (Attribute& attribute : layer.attributes)
      attribute.is_setting = attribute.name != "variable_id";
  }
}

}  // namespace opline::ir
