#include "runtimes/pytorch/resolve/resolve.h"

#include "link/layer_order.h"
#include "models/pt2/operators.h"
#include "runtimes/pytorch/abi/names.h"

#include <set>

namespace opline::pytorch {
namespace {

// A layer was described with the shapes of its first call.
void KeepCommonShapes(const std::vector<TensorId>& tensors, const std::vector<TensorType>& seen,
                      Graph& graph) {
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    Tensor& tensor = graph.tensors[tensors[i]];
    if (!tensor.is_initializer)
      KeepCommon(tensor.type.shape, seen.size() == tensors.size() ? seen[i].shape : std::nullopt);
  }
}

const Node* MainLayerOf(const Graph& graph, const Step& step) {
  return step.layers.empty() ? nullptr : &graph.nodes[step.layers.front()];
}

void KeepWhatAllCallsShare(const Step& step, const std::vector<TensorType>& inputs,
                           const std::vector<TensorType>& outputs, Graph& graph) {
  const Node* layer = MainLayerOf(graph, step);
  // The others are those of the backward pass, and compiled kernels.
  if (layer == nullptr || layer->type != step.type) return;
  KeepCommonShapes(layer->inputs, inputs, graph);
  KeepCommonShapes(layer->outputs, outputs, graph);
}

Work WorkOfStep(const Graph& graph, const Step& step) {
  return pt2::WorkOf({step.type, step.inputs, step.outputs, MainLayerOf(graph, step)}, graph);
}

}  // namespace

Status Resolve(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  if (!graph.format.empty()) return {};
  subject.model.shapes_by_step = true;
  subject.model.work_of_step = WorkOfStep;
  for (Node& layer : graph.nodes) {
    const bool is_python = layer.type == kPythonType;
    layer.facts.kind = is_python ? OperatorKind::kNoOp : pt2::KindOfOperator(layer.type);
    if (is_python) layer.facts.arithmetic.emplace();
  }
  std::set<StepId> sized_by_runs;
  for (const RunShapes& shapes : subject.profile.shapes) {
    for (const RunShapes::OfStep& one : shapes.steps) {
      const Step& step = subject.profile.steps[one.step];
      if (&subject.profile.models[step.model] != &subject.model) continue;
      sized_by_runs.insert(one.step);
      KeepWhatAllCallsShare(step, WithSizes(one.inputs, {}), WithSizes(one.outputs, {}), graph);
    }
  }
  for (const StepId id : subject.steps) {
    Step& step = subject.profile.steps[id];
    link::OrderLayers(graph, step);
    if (!step.work) step.work = WorkOfStep(graph, step);
    if (!sized_by_runs.contains(id)) KeepWhatAllCallsShare(step, step.inputs, step.outputs, graph);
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
        pt2::WorkOf({layer.type, types(layer.inputs), types(layer.outputs), &layer}, graph)
            .arithmetic;
    // Whether it copies shows only in its steps.
    layer.facts.has_unknown_traffic = !IsProduct(layer.facts.kind);
  }
  return {};
}

}  // namespace opline::pytorch
