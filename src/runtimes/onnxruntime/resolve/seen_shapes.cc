#include "runtimes/onnxruntime/resolve/seen_shapes.h"

#include <algorithm>

#include "base/strings.h"
#include "graph/operators.h"

namespace opline::onnxruntime {
namespace {

// The output shape of a convolution or pool that runs in a layout of the runtime's own.
std::optional<Shape> InModelLayout(const Node& node, std::optional<Shape> shape) {
  if (!shape || shape->size() < 3 || link::IsLayout(node.type)) return std::nullopt;
  if (node.domain == "com.microsoft.nchwc") {
    (*shape)[1] = kUnknownExtent;  // It is padded to a whole block.
  } else if (node.Get<std::int64_t>("channels_last", 0) != 0) {
    std::rotate(shape->begin() + 1, shape->end() - 1, shape->end());
  } else {
    return std::nullopt;
  }
  return shape;
}

// The runtime reshapes these in place, under their old names.
bool IsWeight(const Graph& graph, TensorId id) {
  const std::optional<NodeId> producer = graph.tensors[id].producer;
  if (producer && graph.nodes[*producer].type == "DequantizeLinear")
    id = graph.nodes[*producer].Input(0);
  return graph.tensors[id].is_initializer;
}

}  // namespace

SeenShapes::SeenShapes(Graph& original, const Graph& executed, const link::Pairing& pairing)
    : original_(original),
      executed_(executed),
      pairing_(pairing),
      declared_(original),
      witnessed_(executed.tensors.size()) {
  for (const TensorId id : executed.tensors.ids()) {
    if (executed.tensors[id].is_initializer) Add(id, executed.tensors[id].type);
  }
}

void SeenShapes::Witness(const Node& node, const Step& step) {
  for (const auto& [id, type] : TypesShown(node, step.inputs, step.outputs)) {
    if (!type->shape) continue;
    witnessed_[id] = type->shape;
    if (const std::optional<TensorId> pair = OriginalOf(id)) declared_.Compare(*pair, *type->shape);
  }
}

void SeenShapes::AddStep(const Node& node, const Step& step) {
  for (const auto& [id, type] : TypesShown(node, step.inputs, step.outputs)) Add(id, *type);
  if (const auto result = ResultInOtherLayout(node, step, step.outputs))
    FillIn(original_.tensors[result->first].type, {"", result->second});
}

void SeenShapes::Translate(const Node& node, const RunShapes::OfStep& shapes, const Step& step,
                           const IdVector<TensorId, bool>& by_values,
                           std::vector<RunShapes::OfTensor>& tensors) const {
  for (const auto& [id, type] : TypesShown(node, shapes.inputs, shapes.outputs)) {
    if (const std::optional<TensorId> pair = OriginalOf(id); pair && type->shape)
      tensors.push_back({*pair, *type, by_values[id]});
  }
  if (const auto result = ResultInOtherLayout(node, step, shapes.outputs))
    tensors.push_back({result->first, {"", result->second}, by_values[node.Output(0)]});
}

std::optional<std::pair<TensorId, Shape>> SeenShapes::ResultInOtherLayout(
    const Node& node, const Step& step, const std::vector<TensorType>& outputs) const {
  if (step.kind != StepKind::kLayer || outputs.empty()) return std::nullopt;
  const Node& main = original_.nodes[step.layers.front()];
  const std::optional<Shape> seen = InModelLayout(node, outputs.front().shape);
  if (!seen || main.Output(0) == kNoTensor ||
      !(Contains(main.type, "Conv") || Contains(main.type, "Pool")))
    return std::nullopt;
  return std::pair(main.Output(0), *seen);
}

std::optional<TensorId> SeenShapes::OriginalOf(TensorId executed) const {
  const std::optional<TensorId> pair = pairing_.tensors[executed];
  if (!pair || !pairing_.unchanged[executed]) return std::nullopt;
  const Tensor& tensor = original_.tensors[*pair];
  // An optimizer may rewrite a weight and keep its name.
  if (tensor.is_initializer || tensor.values) return std::nullopt;
  const bool is_quantized =
      tensor.producer && link::IsQuantization(original_.nodes[*tensor.producer].type);
  return is_quantized && executed_.tensors[executed].is_initializer ? std::nullopt : pair;
}

void SeenShapes::Add(TensorId executed, const TensorType& seen) {
  const std::optional<TensorId> pair = OriginalOf(executed);
  if (!pair || !seen.shape) return;
  TensorType& type = original_.tensors[*pair].type;
  type.shape = seen.shape;
  if (type.data_type.empty()) type.data_type = seen.data_type;
}

std::vector<std::pair<TensorId, const TensorType*>> SeenShapes::TypesShown(
    const Node& node, const std::vector<TensorType>& inputs,
    const std::vector<TensorType>& outputs) const {
  std::vector<std::pair<TensorId, const TensorType*>> shown;
  const auto add = [&](std::vector<TensorId> tensors, const std::vector<TensorType>& seen,
                       bool first_is_sure) {
    std::erase(tensors, kNoTensor);
    // Prepacked weights are missing without a trace, and then only the first position is sure.
    const std::size_t sure = tensors.size() == seen.size() ? seen.size() : (first_is_sure ? 1 : 0);
    for (std::size_t i = 0; i < std::min({sure, tensors.size(), seen.size()}); ++i) {
      if (!IsWeight(executed_, tensors[i])) shown.emplace_back(tensors[i], &seen[i]);
    }
  };
  // What is not a tensor is missing from the lists too.
  const bool only_tensors = !Contains(node.type, "Sequence") && !Contains(node.type, "Optional");
  add(node.inputs, inputs, only_tensors && node.bodies.empty());
  add(node.outputs, outputs, false);
  return shown;
}

}  // namespace opline::onnxruntime
