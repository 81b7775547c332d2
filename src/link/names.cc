#include "link/names.h"

namespace opline::link {

template <typename Id>
void NameIndex::Index<Id>::Add(std::string_view name, SubgraphId subgraph, SubgraphId call) {
  const Id id = entries.Add({subgraph, std::nullopt});
  if (!name.empty()) entries[id].earlier = std::exchange(last[call][name], id);
}

NameIndex::NameIndex(const Graph& original)
    : graph_(original),
      tensors_{decltype(tensors_.last)(original.subgraphs.size())},
      nodes_{decltype(nodes_.last)(original.subgraphs.size())} {
  tensors_.last[kMainGraph].Reserve(graph_.tensors.size());
  for (const Tensor& tensor : graph_.tensors)
    tensors_.Add(tensor.name, tensor.subgraph, CallAround(tensor.subgraph));
  nodes_.last[kMainGraph].Reserve(graph_.nodes.size());
  for (const Node& node : graph_.nodes)
    nodes_.Add(node.runtime_name, node.subgraph, CallAround(node.subgraph));
}

SubgraphId NameIndex::CallAround(SubgraphId subgraph) const {
  while (!graph_.subgraphs[subgraph].is_call && graph_.subgraphs[subgraph].parent)
    subgraph = graph_.nodes[*graph_.subgraphs[subgraph].parent].subgraph;
  return subgraph;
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
  const std::optional<Id>* last = index.last[CallAround(scope)].Find(name);
  if (last == nullptr) return std::nullopt;
  std::optional<Id> best;
  int best_depth = INT32_MAX;
  for (std::optional<Id> id = *last; id; id = index.entries[*id].earlier) {
    const std::optional<int> depth = Depth(index.entries[*id].subgraph, scope, branch);
    if (!depth || *depth > best_depth) continue;
    best = *depth < best_depth ? id : std::nullopt;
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
