#include "graph/graph.h"

#include <tuple>

namespace opline {

std::string WithModule(const std::string& name, const Node& layer) {
  const auto as_parts = [](std::string path) {
    std::ranges::replace(path, '/', '.');
    return "." + path + ".";
  };
  const std::string& module = layer.facts.module;
  return module.empty() || Contains(as_parts(name), as_parts(module)) ? name : module + "/" + name;
}

void Graph::FindInputsBesideWeights() {
  const auto is_weight = [](const Tensor& tensor) { return tensor.is_initializer; };
  if (std::none_of(tensors.begin(), tensors.end(), is_weight)) return;
  for (const TensorId id : tensors.ids()) {
    if (id != kNoTensor && !tensors[id].is_initializer && !tensors[id].producer)
      subgraphs[kMainGraph].inputs.push_back(id);
  }
}

std::vector<NodeId> Graph::TopologicalOrder() const {
  std::vector<NodeId> order;
  order.reserve(nodes.size());
  // One pass in order is quicker than visiting large tensors at random.
  IdVector<TensorId, std::optional<NodeId>> producers(tensors.size());
  for (const TensorId id : tensors.ids()) producers[id] = tensors[id].producer;
  IdVector<NodeId, bool> entered(nodes.size(), false);
  std::vector<std::pair<NodeId, std::size_t>> path;  // With the next input to look at.
  const auto enter = [&](std::optional<NodeId> node) {
    if (!node || entered[*node]) return;
    entered[*node] = true;
    path.emplace_back(*node, 0);
  };
  for (const NodeId root : nodes.ids()) {
    for (enter(root); !path.empty();) {
      auto& [node, next] = path.back();
      if (next < nodes[node].inputs.size()) {
        enter(producers[nodes[node].inputs[next++]]);
      } else {
        order.push_back(node);
        path.pop_back();
      }
    }
  }
  return order;
}

std::string Graph::Address(NodeId node) const {
  return std::to_string(static_cast<std::uint32_t>(nodes[node].subgraph)) + ":" +
         std::to_string(nodes[node].index);
}

std::string Graph::DisplayName(NodeId node) const {
  const Node& layer = nodes[node];
  if (!layer.name.empty()) return layer.name;
  return layer.type + "#" +
         (layer.subgraph == kMainGraph ? std::to_string(layer.index) : Address(node));
}

bool Graph::Before(NodeId a, NodeId b) const {
  return std::tie(nodes[a].subgraph, nodes[a].index, a) <
         std::tie(nodes[b].subgraph, nodes[b].index, b);
}

}  // namespace opline
