#include "runtimes/llama/resolve/layers.h"

#include <algorithm>
#include <utility>

namespace opline::llama {

void SettleLayers(const link::ModelSteps& subject) {
  Graph& graph = subject.model.graph;
  // A converted profile was settled before it was stored.
  if (std::exchange(graph.format, "ggml") == "ggml") return;
  for (const TensorId id : graph.tensors.ids()) {
    Tensor& tensor = graph.tensors[id];
    tensor.is_initializer =
        !tensor.producer && (tensor.name.ends_with(".weight") || tensor.name.ends_with(".bias"));
    if (id != kNoTensor && !tensor.producer && !tensor.is_initializer)
      graph.subgraphs[kMainGraph].inputs.push_back(id);
  }
  const auto narrow = [&](const std::vector<TensorId>& tensors,
                          const std::vector<TensorType>& seen) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      Tensor& tensor = graph.tensors[tensors[i]];
      if (!tensor.is_initializer)
        KeepCommon(tensor.type.shape, i < seen.size() ? seen[i].shape : std::nullopt);
    }
  };
  for (const StepId id : subject.steps) {
    const Step& step = subject.profile.steps[id];
    // A fused step shows the inputs of the layer that runs first.
    const auto first = std::min_element(step.layers.begin(), step.layers.end(),
                                        [&](NodeId a, NodeId b) { return graph.Before(a, b); });
    for (const NodeId layer : step.layers) {
      if (layer == *first || step.outputs.empty()) narrow(graph.nodes[layer].inputs, step.inputs);
      narrow(graph.nodes[layer].outputs, step.outputs);
    }
  }
}

}  // namespace opline::llama
