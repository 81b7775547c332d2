#include "exporters/model_explorer/overlay.h"

#include <algorithm>
#include <map>
#include <set>

#include "exporters/json/json_writer.h"

namespace opline {
namespace {

// The ids that the viewer's ONNX adapter gives: a node's name, or "node", numbered where it
// repeats.
class OnnxIds {
 public:
  explicit OnnxIds(const Graph& graph) : graph_(graph), ids_(graph.nodes.size()) {
    Name(kMainGraph);
  }

  const std::string& Of(NodeId layer) const { return ids_[layer]; }

 private:
  // A body sees the names around it, and its own are forgotten after it.
  void Name(SubgraphId subgraph) {
    for (const NodeId id : graph_.subgraphs[subgraph].nodes) {
      if (!ids_[id].empty()) return;
      const Node& layer = graph_.nodes[id];
      const std::string wanted = layer.name.empty() ? "node" : layer.name;
      ids_[id] = wanted;
      while (!used_.insert(ids_[id]).second)
        ids_[id] = wanted + "_" + std::to_string(++repeats_[wanted]);
      if (graph_.IsCall(id)) continue;
      for (const SubgraphId body : layer.bodies) Name(body);
    }
    for (const NodeId id : graph_.subgraphs[subgraph].nodes) used_.erase(ids_[id]);
  }

  const Graph& graph_;
  IdVector<NodeId, std::string> ids_;
  std::set<std::string> used_;
  std::map<std::string, std::size_t> repeats_;
};

std::string GraphId(const Graph& graph, const OnnxIds& ids, SubgraphId id) {
  const Subgraph& subgraph = graph.subgraphs[id];
  if (!subgraph.name.empty()) return subgraph.name;
  return subgraph.parent ? ids.Of(*subgraph.parent) + "/" + subgraph.role : "<main>";
}

// The viewer draws a function once, whoever calls it, so a call has the time of all inside it.
NodeId Drawn(const Graph& graph, NodeId layer) {
  for (NodeId inner = layer; graph.subgraphs[graph.nodes[inner].subgraph].parent;) {
    const Subgraph& around = graph.subgraphs[graph.nodes[inner].subgraph];
    inner = around.parent.value_or(inner);
    if (around.is_call) layer = inner;
  }
  return layer;
}

// Other adapters find a node by the name of its output.
std::string KeyOf(const Graph& graph, const OnnxIds& ids, NodeId layer) {
  const std::string& output = graph.tensors[graph.nodes[layer].Output(0)].name;
  return graph.is_known_by_layer_names || output.empty() ? ids.Of(layer) : output;
}

}  // namespace

Status CheckModelExplorer(std::span<const Report> reports) {
  const std::vector<Row>& rows = reports.front().rows;
  const auto is_layer = [](const Row& row) { return row.kind == StepKind::kLayer; };
  if (std::any_of(rows.begin(), rows.end(), is_layer)) return {};
  return Error{"no step of this profile is tied to a layer, so there is nothing to colour",
               "give the model's file with --model"};
}

std::string WriteModelExplorer(std::span<const Report> reports, const Screen& /*screen*/) {
  const Report& report = reports.front();
  const Graph& graph = report.model.graph;
  const OnnxIds ids(graph);
  std::map<std::string, std::map<std::string, double>> micros;
  for (const Row& row : report.rows) {
    if (row.kind != StepKind::kLayer) continue;
    const NodeId layer = Drawn(graph, row.layers.front());
    micros[GraphId(graph, ids, graph.nodes[layer].subgraph)][KeyOf(graph, ids, layer)] +=
        row.typical_ns.value_or(0) / 1000;
  }
  return JsonText([&](JsonWriter& json) {
    json.Members(micros, [&](const auto& results) {
      json.Object([&] {
        json.Field("name", report.selection.run_count() ? "µs per run" : "µs");
        json.Key("results").Members(results, [&](double value) {
          json.Object([&] { json.Field("value", std::round(value * 1000) / 1000); });
        });
        json.Key("gradient").Objects(std::array{0, 1}, [&](int stop) {
          json.Field("stop", stop);
          json.Field("bgColor", stop == 0 ? "#fff5eb" : "#d94801");
        });
      });
    });
  });
}

}  // namespace opline
