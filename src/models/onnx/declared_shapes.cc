#include "models/onnx/declared_shapes.h"

#include <algorithm>

#include "base/strings.h"
#include "models/onnx/shapes.h"

namespace opline::onnx {
namespace {

bool Contradict(const Shape& declared, const Shape& found, bool unknown_varies) {
  return !std::ranges::equal(declared, found, [&](std::int64_t said, std::int64_t is) {
    return said < 0 || said == is || (is < 0 && !unknown_varies);
  });
}

// What a loop's body gives back is what it is given in the next round.
bool GrowsWithEachRound(const Graph& graph, const Node& loop) {
  const Subgraph& body = graph.subgraphs[loop.bodies.front()];
  for (std::size_t i = 2; i < body.inputs.size() && i <= body.outputs.size(); ++i) {
    const std::optional<Shape>& given = graph.tensors[body.inputs[i]].type.shape;
    const std::optional<Shape>& result = graph.tensors[body.outputs[i - 1]].type.shape;
    if (given && result && Contradict(*given, *result, false)) return true;
  }
  return false;
}

}  // namespace

bool DeclaresOneRunsShapes(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    if (node.type == "Loop" && !node.bodies.empty()) return GrowsWithEachRound(graph, node);
    if (!IsOneOf(node.type, {"Compress", "NonMaxSuppression", "NonZero", "Unique"})) return false;
    const std::optional<Shape>& shape = graph.tensors[node.Output(0)].type.shape;
    return shape && ElementCount(*shape);
  });
}

DeclaredShapes::DeclaredShapes(Graph& graph) : is_stale_(DeclaresOneRunsShapes(graph)) {
  for (const TensorId id : graph.tensors.ids()) {
    Tensor& tensor = graph.tensors[id];
    const bool is_inner = tensor.producer ? graph.nodes[*tensor.producer].type != "Constant"
                                          : tensor.subgraph != kMainGraph && !tensor.is_initializer;
    if (!is_inner || !tensor.type.shape) continue;
    shapes_.emplace_hint(shapes_.end(), id, std::move(*tensor.type.shape));
    tensor.type.shape.reset();
  }
}

void DeclaredShapes::Compare(TensorId id, const Shape& seen) {
  const auto declared = shapes_.find(id);
  if (declared != shapes_.end() && Contradict(declared->second, seen, true)) is_stale_ = true;
}

bool DeclaredShapes::AgreesWith(const Graph& graph) const {
  return std::ranges::none_of(shapes_, [&](const auto& declared) {
    const std::optional<Shape>& found = graph.tensors[declared.first].type.shape;
    return found && Contradict(declared.second, *found, false);
  });
}

// Where the runs leave an input's extent open, nothing that follows from it can be fixed. An
// unlikely size shows what does.
bool DeclaredShapes::HoldsForAnyInputs(Graph& graph) const {
  constexpr std::int64_t kUnlikelyExtent = 353;
  const std::vector<TensorId>& inputs = graph.subgraphs[kMainGraph].inputs;
  const auto is_open = [&](TensorId id) {
    const std::optional<Shape>& shape = graph.tensors[id].type.shape;
    return shape && !ElementCount(*shape);
  };
  if (std::ranges::none_of(inputs, is_open)) return true;
  IdVector<TensorId, Tensor> real = graph.tensors;
  for (const TensorId id : inputs) {
    if (std::optional<Shape>& shape = graph.tensors[id].type.shape)
      std::ranges::replace(*shape, kUnknownExtent, kUnlikelyExtent);
  }
  InferTypes(graph);
  const bool holds = AgreesWith(graph);
  graph.tensors = std::move(real);
  return holds;
}

void DeclaredShapes::Complete(Graph& graph) && {
  InferTypes(graph);
  if (shapes_.empty() || is_stale_ || !AgreesWith(graph) || !HoldsForAnyInputs(graph)) return;
  for (const auto& [id, shape] : shapes_) FillIn(graph.tensors[id].type, {"", shape});
  InferTypes(graph);
}

}  // namespace opline::onnx
