#include "runtimes/acl/hook/fusions.h"

#include <algorithm>

namespace opline::acl {
namespace {

using Origins = std::map<std::uint32_t, std::set<std::uint32_t>>;

// The nodes on both sides of each tensor.
struct Edges {
  explicit Edges(const std::vector<GraphNode>& nodes) {
    for (const GraphNode& node : nodes) {
      ids.insert(node.id);
      for (const hook::NamedTensor& input : node.inputs) readers[input.name].push_back(node.id);
      for (const hook::NamedTensor& output : node.outputs) makers[output.name].push_back(node.id);
    }
  }

  std::set<std::uint32_t> ids;
  std::map<std::string, std::vector<std::uint32_t>> makers;
  std::map<std::string, std::vector<std::uint32_t>> readers;
};

// A new node reads the weights of those that it replaces, perhaps through a new Split.
void TraceNewNodes(Edges& before, Edges& after, const std::vector<GraphNode>& final,
                   Origins& origins) {
  const auto inherit = [&](const GraphNode& node, const std::vector<std::uint32_t>& neighbours) {
    for (const std::uint32_t other : neighbours) {
      if (!before.ids.contains(other) && other != node.id)
        origins[node.id].insert(origins[other].begin(), origins[other].end());
    }
  };
  for (const GraphNode& node : final) {
    if (before.ids.contains(node.id)) continue;
    for (const hook::NamedTensor& input : node.inputs) {
      for (const std::uint32_t reader : before.readers[input.name]) {
        if (input.is_weight && !after.ids.contains(reader)) origins[node.id].insert(reader);
      }
    }
    if (!origins[node.id].empty() || node.type == "Split") continue;
    for (const hook::NamedTensor& input : node.inputs) inherit(node, after.makers[input.name]);
  }
  // The Split of a grouped convolution's input comes before the nodes that tell whose it is.
  for (const GraphNode& node : final) {
    if (!origins[node.id].empty()) continue;
    for (const hook::NamedTensor& output : node.outputs) inherit(node, after.readers[output.name]);
  }
}

}  // namespace

Origins FindOrigins(const std::vector<GraphNode>& written, const std::vector<GraphNode>& final) {
  Edges before(written), after(final);
  Origins origins;
  for (const GraphNode& node : final) {
    if (before.ids.contains(node.id)) origins[node.id] = {node.id};
  }
  TraceNewNodes(before, after, final, origins);
  std::map<std::uint32_t, std::vector<std::uint32_t>> hosts;  // By the node as written.
  for (const auto& [id, members] : origins) {
    for (const std::uint32_t member : members) hosts[member].push_back(id);
  }
  // An activation is fused into what comes before it, and padding into what comes after.
  for (const GraphNode& node : written) {
    if (hosts.contains(node.id) || node.inputs.empty() || node.outputs.empty()) continue;
    const std::vector<std::uint32_t>& neighbours = node.type == "Pad"
                                                       ? before.readers[node.outputs.front().name]
                                                       : before.makers[node.inputs.front().name];
    if (neighbours.size() != 1 || !IsOneOf(node.type, {"Activation", "Pad"})) continue;
    hosts[node.id] = hosts[neighbours.front()];
    for (const std::uint32_t host : hosts[node.id]) origins[host].insert(node.id);
  }
  return origins;
}

}  // namespace opline::acl
