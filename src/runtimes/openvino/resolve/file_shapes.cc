#include "runtimes/openvino/resolve/file_shapes.h"

#include <algorithm>

#include "link/by_position.h"
#include "models/onnx/declared_shapes.h"
#include "models/onnx/format.h"

namespace opline::openvino {
namespace {

// Those that agree, less those that do not. A step that fused two convolutions may differ.
std::ptrdiff_t Agreement(const Graph& graph, std::span<const SeenResult> results) {
  std::ptrdiff_t votes = 0;
  for (const auto& [layer, seen] : results) {
    const Tensor& own = graph.tensors[graph.nodes[layer].Output(0)];
    const auto is_known = [](const Tensor& one) {
      return one.type.shape && ElementCount(*one.type.shape);
    };
    if (is_known(own) && is_known(seen)) votes += link::DifferInSize(own, seen) ? -1 : 1;
  }
  return votes;
}

// Returns whether any fixed extent had to change.
bool TakeInputs(Graph& graph, const std::vector<Input>& given) {
  bool changed = false;
  for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
    std::optional<Shape>& shape = graph.tensors[id].type.shape;
    const auto input = std::ranges::find(given, graph.tensors[id].name, &Input::name);
    if (input == given.end() || !shape) continue;
    const auto fits = [](std::int64_t own, std::int64_t seen) { return own < 0 || own == seen; };
    changed = changed || !std::ranges::equal(*shape, input->type.shape.value_or(Shape()), fits);
    shape = input->type.shape;
  }
  return changed;
}

void ForgetResults(Graph& graph) {
  for (Tensor& tensor : graph.tensors) {
    if (tensor.producer && graph.nodes[*tensor.producer].type != "Constant")
      tensor.type.shape.reset();
  }
}

}  // namespace

void SettleShapes(const link::ModelSteps& subject, std::span<const SeenResult> results) {
  Graph& graph = subject.model.graph;
  const bool can_infer = graph.format == onnx::kFormat.name;
  const auto complete = [&](Graph& one) {
    if (can_infer) onnx::DeclaredShapes(one).Complete(one);
  };
  Graph resized = graph;
  if (TakeInputs(resized, subject.inputs.common.value_or(std::vector<Input>()))) {
    complete(graph);
    if (Agreement(graph, results) > 0) return;
    ForgetResults(resized);
  }
  complete(graph = std::move(resized));
  if (Agreement(graph, results) < 0) return ForgetResults(graph);
  subject.model.shapes_for = subject.inputs.common;
  if (can_infer && subject.inputs.vary) link::LetShapesFollowInputs(subject);
}

}  // namespace opline::openvino
