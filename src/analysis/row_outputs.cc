#include "analysis/row_outputs.h"

#include <algorithm>
#include <span>

namespace opline {
namespace {

// The lead layer's result may never leave a fused step, so it is followed through the others.
TensorId ResultOf(const Graph& graph, const Row& row) {
  TensorId result = graph.nodes[row.layers.front()].Output(0);
  for (const NodeId id : std::span(row.layers).subspan(1)) {
    const Node& layer = graph.nodes[id];
    if (result != kNoTensor && std::ranges::count(layer.inputs, result) > 0 &&
        graph.tensors[layer.Output(0)].type.shape)
      result = layer.Output(0);
  }
  return result;
}

// A layer's shapes differ by phase, so they are read from the steps of this one.
std::optional<Shape> OutputOfSteps(const Profile& profile, const VaryingWork& varying,
                                   const Row& row) {
  std::optional<Shape> common;
  for (const StepId id : row.steps) {
    const std::vector<TensorType>& outputs = profile.steps[id].outputs;
    std::optional<Shape> output = outputs.empty() ? std::nullopt : outputs.front().shape;
    if (const auto varied = varying.by_step.find(id); varied != varying.by_step.end())
      output = varied->second.output;
    if (id == row.steps.front()) common = output;
    KeepCommon(common, output);
  }
  return common;
}

}  // namespace

void AddOutputs(const Profile& profile, const Model& model, const VaryingWork& varying,
                std::vector<Row>& rows) {
  const Graph& graph = varying.layer_costs ? varying.layer_costs->graph() : model.graph;
  for (Row& row : rows) {
    if (row.kind != StepKind::kLayer) continue;
    row.output = model.shapes_by_step ? OutputOfSteps(profile, varying, row)
                                      : graph.tensors[ResultOf(graph, row)].type.shape;
  }
}

}  // namespace opline
