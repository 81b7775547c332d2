#include "runtimes/llama/resolve/layers.h"

namespace opline::link {

void SettleGgmlLayers(const Profile& profile, Graph& graph, const std::vector<StepId>& steps) {
  graph.format = "ggml";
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
  for (const StepId id : steps) {
    const Step& step = profile.steps[id];
    for (const NodeId layer : step.layers) {
      if (layer == step.layers.front() || step.outputs.empty())
        narrow(graph.nodes[layer].inputs, step.inputs);
      narrow(graph.nodes[layer].outputs, step.outputs);
    }
  }
}

}  // namespace opline::link
