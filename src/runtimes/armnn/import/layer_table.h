#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace opline::armnn {

// Makes a graph from the names of Arm NN's layers. One that names operators stands for those.
class LayerTable {
 public:
  explicit LayerTable(Graph& graph) : graph_(graph) {}

  // `place` is "SUBGRAPH:POSITION", if that is known in another way.
  std::vector<NodeId> Add(const std::string& name, std::string_view type = "",
                          std::string_view place = "");
  void Connect(NodeId from, NodeId to);
  // Numbers the layers that have no place, after all that have one.
  void Finish();

 private:
  NodeId AddAt(std::uint32_t subgraph, std::uint32_t index, std::string_view name,
               std::string_view type);

  Graph& graph_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, NodeId> by_place_;
  std::vector<NodeId> unplaced_;
};

}  // namespace opline::armnn
