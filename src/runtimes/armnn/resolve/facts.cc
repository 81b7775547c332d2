#include "runtimes/armnn/resolve/facts.h"

#include "graph/arithmetic.h"

namespace opline::armnn {
namespace {

// A filter has its outputs first, but a depthwise one last.
Arithmetic ArithmeticOf(std::string_view type, const LayerSizes& sizes) {
  const double out = sizes.Out(), bias = sizes.Has(2) ? out : 0;
  if (IsOneOf(type, {"Convolution2d", "Conv2D"}))
    return {out * sizes.In(1) / sizes.Extent(1, 0), bias};
  if (IsOneOf(type, {"DepthwiseConvolution2d", "DepthwiseConv2D"}))
    return {out * sizes.In(1) / sizes.Extent(1, -1), bias};
  if (type == "FullyConnected") return {out * sizes.In(1) / sizes.OutExtent(-1), bias};
  const bool is_elementwise =
      link::IsActivation(type) ||
      IsOneOf(type, {"Activation", "Addition", "ElementwiseBinary", "Maximum", "Minimum",
                     "Multiplication", "Subtraction"});
  return is_elementwise ? Arithmetic{0, out} : Arithmetic{kUnknownSize};
}

}  // namespace

Status DeclareOwnLayers(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  if (!graph.format.empty()) return {};
  for (Node& layer : graph.nodes) {
    layer.facts.arithmetic = IfKnown(ArithmeticOf(layer.type, {graph, layer}));
    if (layer.type == "Activation") layer.facts.kind = OperatorKind::kActivation;
    // These hold their weights themselves, as convolutions and matmuls do in older versions.
    layer.facts.has_unknown_traffic = (link::IsProduct(layer.type) && layer.inputs.size() == 1) ||
                                      Contains(layer.type, "Lstm") ||
                                      layer.type == "BatchNormalization";
  }
  return {};
}

}  // namespace opline::armnn
