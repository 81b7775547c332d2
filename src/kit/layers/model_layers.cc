#include "kit/layers/model_layers.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "base/files.h"
#include "kit/runner/protocol.h"
#include "models/tflite/reader.h"
#include "models/tflite/schema.h"
#include "models/tflite/signatures.h"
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
    const bool was_seen = actual || seen.of_several_ranks.contains(position);
    ++position;
    if (!was_seen || !told.contains(id) || graph.tensors[id].is_initializer) continue;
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

// A pipe has been read to its end by the runtime, and opening it again would block.
Mapping MapIfRegular(const std::string& path) {
  std::error_code ignored;
  Result<Mapping> file = std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  return file ? std::move(*file) : Mapping();
}

}  // namespace

struct ModelGraph::Content {
  Graph stored;
  Graph open;
  std::vector<Signature> signatures;
};

ModelGraph::ModelGraph(std::string_view model) {
  Result<Graph> stored = tflite::ReadGraph(model, tflite::OpenExtents::kAsStored);
  Result<Graph> open = tflite::ReadGraph(model);
  if (!stored || !open) return;
  content_ = std::make_shared<Content>(
      Content{std::move(*stored), std::move(*open), tflite::ReadSignatures(model)});
}

ModelGraph ModelGraph::OfFile(const std::string& path) {
  return ModelGraph(MapIfRegular(path).bytes());
}

std::size_t ModelGraph::subgraph_count() const {
  return content_ ? content_->stored.subgraphs.size() : 1;
}

std::vector<ModelGraph::Input> ModelGraph::InputsOf(std::uint32_t subgraph) const {
  std::vector<Input> inputs;
  if (!content_ || subgraph >= subgraph_count()) return inputs;
  const Graph& graph = content_->stored;
  std::map<TensorId, std::size_t> positions;
  for (const TensorId id : graph.tensors.ids()) {
    if (id != kNoTensor && graph.tensors[id].subgraph == SubgraphId{subgraph})
      positions.emplace(id, positions.size());
  }
  for (const TensorId id : graph.subgraphs[SubgraphId{subgraph}].inputs) {
    if (positions.contains(id)) inputs.push_back({graph.tensors[id].name, positions[id]});
  }
  return inputs;
}

std::string ModelGraph::SignatureAmongSeveral(std::uint32_t subgraph) const {
  if (!content_ || content_->signatures.size() < 2) return "";
  const auto found =
      std::ranges::find(content_->signatures, SubgraphId{subgraph}, &Signature::subgraph);
  return found == content_->signatures.end() ? "" : found->name;
}

ModelLayers ModelGraph::AsRun(const SeenRun& seen) const {
  if (!content_ || seen.subgraph >= subgraph_count()) return {};
  Graph graph = content_->stored;
  ApplySeen(graph, content_->open, seen);
  return {.encoded = EncodeGraph(graph)};
}

std::string OperatorName(std::int64_t code) { return tflite::OperatorName(code); }

ModelLayers ModelLayers::OfFile(const std::string& path) {
  ModelLayers layers = OfBytes(MapIfRegular(path).bytes());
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
