#include "runtimes/pytorch/resolve/resolve.h"

#include "link/layer_order.h"
#include "runtimes/pytorch/abi/names.h"
#include "runtimes/pytorch/resolve/operators.h"

namespace opline::pytorch {
namespace {

// A layer was described with the shapes of its first call.
void KeepWhatAllStepsShare(const std::vector<TensorId>& tensors,
                           const std::vector<TensorType>& seen, Graph& graph) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Tensor& tensor = graph.tensors[tensors[i]];
    if (!tensor.is_initializer)
      KeepCommon(tensor.type.shape, seen.size() == tensors.size() ? seen[i].shape : std::nullopt);
  }
}

}  // namespace

Status Resolve(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  if (!graph.format.empty()) return {};
  subject.model.shapes_by_step = true;
  for (Node& layer : graph.nodes) {
    const bool is_python = layer.type == kPythonType;
    layer.facts.kind = is_python ? OperatorKind::kNoOp : KindOfOperator(layer.type);
    if (is_python) layer.facts.arithmetic.emplace();
  }
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    link::OrderLayers(graph, step);
    const Node* layer = step.layers.empty() ? nullptr : &graph.nodes[step.layers.front()];
    if (!step.work) step.work = WorkOf({step.type, step.inputs, step.outputs, layer}, graph);
    // The others are those of the backward pass, and compiled kernels.
    if (layer == nullptr || layer->type != step.type) continue;
    KeepWhatAllStepsShare(layer->inputs, step.inputs, graph);
    KeepWhatAllStepsShare(layer->outputs, step.outputs, graph);
  }
  for (Node& layer : graph.nodes) {
    const auto types = [&](const std::vector<TensorId>& tensors) {
      std::vector<TensorType> all;
      all.reserve(tensors.size());
      for (const TensorId id : tensors) all.push_back(graph.tensors[id].type);
      return all;
    };
    if (layer.outputs.empty()) continue;
    layer.facts.arithmetic =
        WorkOf({layer.type, types(layer.inputs), types(layer.outputs), &layer}, graph).arithmetic;
    // Whether it copies shows only in its steps.
    layer.facts.has_unknown_traffic = !IsProduct(layer.facts.kind);
  }
  return {};
}

}  // namespace opline::pytorch
