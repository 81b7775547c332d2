#include "runtimes/acl/resolve/facts.h"

#include <algorithm>

#include "graph/arithmetic.h"

namespace opline::acl {
namespace {

// Of a tensor whose slowest axes may be left out where they are 1.
double ChannelsOf(const LayerSizes& sizes, const Node& layer, TensorId tensor) {
  const auto layout = layer.Get<std::string>("data_layout", "");
  if (layout == "NHWC") return sizes.ExtentOf(tensor, -1);
  if (layout != "NCHW" || !sizes.ShapeOf(tensor)) return kUnknownSize;
  return sizes.ShapeOf(tensor).value_or(Shape()).size() < 3 ? 1 : sizes.ExtentOf(tensor, -3);
}

// "[3,3]"
double WindowOf(const Node& layer) {
  const auto text = layer.Get<std::string>("pool_size", "");
  const std::vector<std::string_view> parts = Split(text, "[,]");
  if (parts.size() != 4) return kUnknownSize;
  return ParseNumber<double>(parts[1]).value_or(kUnknownSize) *
         ParseNumber<double>(parts[2]).value_or(kUnknownSize);
}

Arithmetic ArithmeticOf(const Node& layer, const LayerSizes& sizes) {
  const double out = sizes.Out(), bias = sizes.Has(2) ? out : 0;
  // Each channel of the result has its share of the weights, whatever the groups.
  if (IsOneOf(layer.type, {"Convolution", "DepthwiseConvolution"}))
    return {out * sizes.In(1) / ChannelsOf(sizes, layer, layer.Output(0)), bias};
  if (layer.type == "Deconvolution")
    return {sizes.In(0) * sizes.In(1) / ChannelsOf(sizes, layer, layer.Input(0)), bias};
  if (layer.type == "FullyConnected") return {out * sizes.In(1) / sizes.OutExtent(-1), bias};
  if (layer.type == "Pooling") return {0, out * WindowOf(layer)};
  if (IsOneOf(layer.type, {"Activation", "Eltwise"})) return {0, out};
  if (IsOneOf(layer.type, {"ChannelShuffle", "Concatenate", "Permute", "Stack"})) return {};
  return {kUnknownSize};
}

}  // namespace

Status DeclareNodes(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  if (!graph.format.empty()) return {};
  for (Node& layer : graph.nodes) {
    layer.facts.arithmetic = IfKnown(ArithmeticOf(layer, {graph, layer}));
    if (layer.type == "Activation") layer.facts.kind = OperatorKind::kActivation;
    if (layer.type == "Eltwise") layer.facts.kind = OperatorKind::kArithmetic;
    if (layer.type == "Permute") layer.facts.kind = OperatorKind::kLayout;
  }
  IdVector<NodeId, bool> has_step(graph.nodes.size(), false);
  for (const StepId id : subject.steps) {
    for (const NodeId layer : subject.profile.steps[id].layers) has_step[layer] = true;
  }
  subject.model.removed.clear();
  for (const NodeId id : graph.nodes.ids()) {
    // These can be views of their neighbours' tensors.
    const bool needs_no_work = IsOneOf(graph.nodes[id].type, {"Concatenate", "Split", "Dummy"});
    if (!has_step[id] && !subject.steps.empty())
      subject.model.removed.push_back({id, needs_no_work ? "eliminated" : "untraced"});
  }
  return {};
}

}  // namespace opline::acl
