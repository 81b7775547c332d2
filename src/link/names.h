#pragma once

#include <optional>
#include <string_view>

#include "base/text_map.h"
#include "graph/graph.h"

namespace opline::link {

// Leads from the names in an optimized graph back to the original. This class knows only names that
// were kept; a runtime derives one that knows how its optimizer makes new ones. Names are hints,
// not a contract, so the dataflow is checked afterwards.
class NameIndex {
 public:
  explicit NameIndex(const Graph& original);
  virtual ~NameIndex() = default;

  // Both look in `scope` and the subgraphs within it, as a constant If is inlined.
  // They find nothing if the name is ambiguous.
  virtual std::optional<TensorId> FindTensor(std::string_view name, SubgraphId scope) const;
  virtual std::optional<NodeId> FindNode(std::string_view name, std::string_view type,
                                         SubgraphId scope) const;

  // Whether a tensor of this name holds the original's values in another precision.
  virtual bool IsConverted(std::string_view /*name*/) const { return false; }
  // Whether the runtime made this name while inlining a function.
  virtual bool IsInlined(std::string_view /*name*/) const { return false; }
  // Whether it made it from `local`, a name within the function. All calls share such names.
  virtual bool IsInlinedFrom(std::string_view /*name*/, std::string_view /*local*/) const {
    return false;
  }

 protected:
  // Unless `branch` is empty, only subgraphs of that role count.
  std::optional<TensorId> TensorNamed(std::string_view name, SubgraphId scope,
                                      std::string_view branch) const;
  std::optional<NodeId> NodeNamed(std::string_view name, SubgraphId scope,
                                  std::string_view branch) const;

 private:
  template <typename Id>
  struct Index {
    struct Entry {
      SubgraphId subgraph;
      std::optional<Id> earlier;  // With the same name.
    };

    // In the order of their ids.
    void Add(std::string_view name, SubgraphId subgraph, SubgraphId call);

    // By call, as all calls of a function share their names and no lookup leaves one.
    IdVector<SubgraphId, TextMap<std::optional<Id>>> last;
    IdVector<Id, Entry> entries;
  };

  template <typename Id>
  std::optional<Id> Find(const Index<Id>& index, std::string_view name, SubgraphId scope,
                         std::string_view branch) const;
  // The call that the subgraph is or lies in, or else the main graph.
  SubgraphId CallAround(SubgraphId subgraph) const;
  std::optional<int> Depth(SubgraphId subgraph, SubgraphId scope, std::string_view branch) const;

  const Graph& graph_;
  Index<TensorId> tensors_;
  Index<NodeId> nodes_;
};

}  // namespace opline::link
