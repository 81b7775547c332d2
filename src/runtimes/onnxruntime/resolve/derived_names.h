#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace opline::link {

// Leads from the names in an optimized graph back to the original, by the ways in which ONNX
// Runtime derives names. These are hints, not a contract, so the dataflow is checked afterwards.
class NameIndex {
 public:
  // `executed` may be empty.
  NameIndex(const Graph& original, const Graph& executed);

  // Both look in `scope` and the subgraphs within it, as a constant If is inlined.
  // They find nothing if the name is ambiguous.
  std::optional<TensorId> FindTensor(std::string_view name, SubgraphId scope) const;
  std::optional<NodeId> FindNode(std::string_view name, std::string_view type,
                                 SubgraphId scope) const;

 private:
  template <typename Id>
  using Index = std::unordered_map<std::string_view, std::vector<std::pair<Id, SubgraphId>>>;

  // A name as it was written, and where.
  struct Origin {
    std::string_view name;
    SubgraphId scope;
    std::string_view branch;  // Of the innermost inlined If, if any.
  };
  // "_inlfunc_Block_token_3_relu". The first call of a function has no token.
  struct InlinedName {
    std::string_view function;
    int token;
    std::string_view local;
  };

  void NumberCalls(const Graph& executed);
  std::optional<InlinedName> ParseInlined(std::string_view name) const;
  Origin RemovePrefixes(std::string_view name, SubgraphId scope) const;
  template <typename Id>
  std::optional<Id> Find(const Index<Id>& index, std::string_view name, SubgraphId scope,
                         std::string_view branch) const;
  std::optional<int> Depth(SubgraphId subgraph, SubgraphId scope, std::string_view branch) const;

  const Graph& graph_;
  Index<TensorId> tensors_;
  Index<NodeId> nodes_;
  std::unordered_map<std::string_view, std::vector<SubgraphId>> calls_;  // By function.
  std::map<std::pair<std::string_view, int>, SubgraphId> call_by_token_;
};

// Whether the runtime made this name while inlining a function.
bool IsInlinedName(std::string_view name);
// Whether it made it from `local`, a name within the function. All calls share such names.
bool IsInlinedFrom(std::string_view name, std::string_view local);

}  // namespace opline::link
