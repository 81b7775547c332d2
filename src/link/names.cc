#include "link/names.h"

namespace opline::link {

NameIndex::NameIndex(const Graph& original) : graph_(original) {
  for (const TensorId id : graph_.tensors.ids()) {
    const Tensor& tensor = graph_.tensors[id];
    if (!tensor.name.empty()) tensors_[tensor.name].emplace_back(id, tensor.subgraph);
  }
  for (const NodeId id : graph_.nodes.ids()) {
    const Node& node = graph_.nodes[id];
    if (!node.runtime_name.empty()) nodes_[node.runtime_name].emplace_back(id, node.subgraph);
  }
}

std::optional<int> NameIndex::Depth(SubgraphId subgraph, SubgraphId scope,
                                    std::string_view branch) const {
  if (!branch.empty() && graph_.subgraphs[subgraph].role != branch) return std::nullopt;
  int depth = 0;
  for (; subgraph != scope; ++depth) {
    const auto parent = graph_.subgraphs[subgraph].parent;
    if (!parent || graph_.subgraphs[subgraph].is_call) return std::nullopt;
    subgraph = graph_.nodes[*parent].subgraph;
  }
  return depth;
}

template <typename Id>
std::optional<Id> NameIndex::Find(const Index<Id>& index, std::string_view name, SubgraphId scope,
                                  std::string_view branch) const {
  const auto entry = index.find(name);
  if (entry == index.end()) return std::nullopt;
  std::optional<Id> best;
  int best_depth = INT32_MAX;
  for (const auto& [id, subgraph] : entry->second) {
    const std::optional<int> depth = Depth(subgraph, scope, branch);
    if (!depth || *depth > best_depth) continue;
    best = *depth < best_depth ? std::optional(id) : std::nullopt;
    best_depth = *depth;
  }
  return best;
}

std::optional<TensorId> NameIndex::TensorNamed(std::string_view name, SubgraphId scope,
                                               std::string_view branch) const {
  return Find(tensors_, name, scope, branch);
}

std::optional<NodeId> NameIndex::NodeNamed(std::string_view name, SubgraphId scope,
                                           std::string_view branch) const {
  return Find(nodes_, name, scope, branch);
}

std::optional<TensorId> NameIndex::FindTensor(std::string_view name, SubgraphId scope) const {
  return TensorNamed(name, scope, "");
}

std::optional<NodeId> NameIndex::FindNode(std::string_view name, std::string_view /*type*/,
                                          SubgraphId scope) const {
  return NodeNamed(name, scope, "");
}

}  // namespace opline::link
