#include "kit/layers/model_layers.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/files.h"
#include "kit/runner/protocol.h"
#include "models/tflite/reader.h"
#include "profile/stored.h"

namespace opline::hook {
namespace {

// `open` is the same graph, without the extents that the file marks as stand-ins.
void ApplySeen(Graph& graph, const Graph& open, const SeenRun& seen) {
  const SubgraphId entry{seen.subgraph};
  const Subgraph& subgraph = graph.subgraphs[entry];
  std::set<TensorId> told(subgraph.inputs.begin(), subgraph.inputs.end());
  told.insert(subgraph.outputs.begin(), subgraph.outputs.end());
  for (const std::uint32_t index : seen.ran_alone) {
    if (index >= subgraph.nodes.size()) continue;
    const Node& layer = graph.nodes[subgraph.nodes[index]];
    told.insert(layer.inputs.begin(), layer.inputs.end());
    told.insert(layer.outputs.begin(), layer.outputs.end());
  }
  std::set<TensorId> settled, changed;
  bool marks_stand_ins = false;
  std::size_t position = 0;
  for (const TensorId id : graph.tensors.ids()) {
    std::optional<Shape>& shape = graph.tensors[id].type.shape;
    marks_stand_ins = marks_stand_ins || shape != open.tensors[id].type.shape;
    if (id == kNoTensor || graph.tensors[id].subgraph != entry) continue;
    const auto actual = position < seen.shapes.size() ? seen.shapes[position] : std::nullopt;
    ++position;
    if (!actual || !told.contains(id) || graph.tensors[id].is_initializer) continue;
    settled.insert(id);
    if (std::exchange(shape, actual) != actual) changed.insert(id);
  }
  const auto forget = [&](TensorId id) {
    graph.tensors[id].type.shape = marks_stand_ins ? open.tensors[id].type.shape : std::nullopt;
  };
  bool changes_a_body = false;
  for (const NodeId id : subgraph.nodes) {
    const Node& layer = graph.nodes[id];
    if (std::ranges::none_of(layer.inputs, [&](TensorId one) { return changed.contains(one); }))
      continue;
    changes_a_body = changes_a_body || std::ranges::any_of(layer.attributes, [](const auto& one) {
                       return one.name.ends_with("subgraph_index");
                     });
    for (const TensorId output : layer.outputs) {
      if (output == kNoTensor || settled.contains(output)) continue;
      forget(output);
      changed.insert(output);
    }
  }
  for (const TensorId id : graph.tensors.ids()) {
    const Tensor& tensor = graph.tensors[id];
    if (changes_a_body && tensor.subgraph != entry && !tensor.is_initializer) forget(id);
  }
}

}  // namespace

ModelLayers ModelLayers::AsRun(std::string_view model, const SeenRun& seen) {
  Result<Graph> graph = tflite::ReadGraph(model, tflite::OpenExtents::kAsStored);
  const Result<Graph> open = tflite::ReadGraph(model);
  if (!graph || !open || seen.subgraph >= graph->subgraphs.size()) return {};
  ApplySeen(*graph, *open, seen);
  return {.encoded = EncodeGraph(*graph)};
}

ModelLayers ModelLayers::OfFile(const std::string& path) {
  // A pipe has been read to its end by the runtime, and opening it again would block.
  std::error_code ignored;
  const Result<Mapping> file =
      std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  ModelLayers layers = OfBytes(file ? file->bytes() : "");
  layers.name = std::filesystem::path(path).filename();
  return layers;
}

ModelLayers ModelLayers::OfBytes(std::string_view model) {
  const Result<Graph> graph = tflite::ReadGraph(model, tflite::OpenExtents::kAsStored);
  if (!graph) return {};
  ModelLayers layers{.encoded = EncodeGraph(*graph)};
  for (const TensorId input : graph->subgraphs[kMainGraph].inputs)
    layers.input_names.push_back(graph->tensors[input].name);
  return layers;
}

const char* const ModelLayers::kFormat = runner::kLayersFormat;

void ModelLayers::AttachTo(opline_id model) const {
  if (encoded.empty()) return;
  opline_attach_graph(model, OPLINE_GRAPH_ORIGINAL, runner::kLayersFormat, encoded.data(),
                      encoded.size());
}

}  // namespace opline::hook
