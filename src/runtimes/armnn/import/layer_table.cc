#include "runtimes/armnn/import/layer_table.h"

#include <re2/re2.h>

#include <algorithm>

#include "runtimes/armnn/resolve/layer_names.h"

namespace opline::armnn {

NodeId LayerTable::AddAt(std::uint32_t subgraph, std::uint32_t index, std::string_view name,
                         std::string_view type) {
  const auto [entry, is_new] = by_place_.try_emplace({subgraph, index});
  if (!is_new) return entry->second;
  while (graph_.subgraphs.size() <= subgraph) graph_.subgraphs.Add({});
  entry->second = graph_.nodes.Add({.name = std::string(name),
                                    .type = std::string(type),
                                    .subgraph = SubgraphId{subgraph},
                                    .index = index});
  graph_.subgraphs[SubgraphId{subgraph}].nodes.push_back(entry->second);
  return entry->second;
}

std::vector<NodeId> LayerTable::Add(const std::string& name, std::string_view type,
                                    std::string_view place) {
  static const RE2 place_pattern(R"((\d{1,3}):(\d{1,9}))");
  const std::string written = name == "<Unnamed>" ? "" : name;
  std::uint32_t subgraph = 0, index = 0;
  if (RE2::FullMatch(place, place_pattern, &subgraph, &index))
    return {AddAt(subgraph, index, written, type)};
  std::vector<NodeId> layers;
  for (const NamedOperator& one : OperatorsNamedIn(name))
    layers.push_back(AddAt(one.subgraph, one.index, one.name, one.type));
  if (!layers.empty()) return layers;
  unplaced_.push_back(graph_.nodes.Add({.name = written, .type = std::string(type)}));
  graph_.subgraphs[kMainGraph].nodes.push_back(unplaced_.back());
  return {unplaced_.back()};
}

void LayerTable::Connect(NodeId from, NodeId to) {
  if (from == to) return;
  Node& producer = graph_.nodes[from];
  if (producer.outputs.empty())
    producer.outputs.push_back(graph_.tensors.Add({.name = producer.name, .producer = from}));
  graph_.nodes[to].inputs.push_back(producer.outputs.front());
}

void LayerTable::Finish() {
  const auto after_main = by_place_.lower_bound({1, 0});
  std::uint32_t next =
      after_main == by_place_.begin() ? 0 : std::prev(after_main)->first.second + 1;
  for (const NodeId layer : unplaced_) graph_.nodes[layer].index = next++;
}

}  // namespace opline::armnn
