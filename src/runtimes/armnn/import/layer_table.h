#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace opline::armnn {

// Makes a graph from the names of Arm NN's layers. Its TFLite parser names them after the model's
// operators, as "Conv2D:0:5"; other passes add to that, as in "Conv2D:0:5:RELU6" and
// "folded-Pad:0:4-into-Conv2D:0:5". Such a layer stands for the operators that it names.
class LayerTable {
 public:
  explicit LayerTable(Graph& graph) : graph_(graph) {}

  static bool NamesOperators(std::string_view name);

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
