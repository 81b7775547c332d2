#include "kit/layers/model_layers.h"

#include <filesystem>

#include "base/files.h"
#include "kit/runner/protocol.h"
#include "models/tflite/reader.h"
#include "profile/stored.h"

namespace opline::hook {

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

void ModelLayers::AttachTo(opline_id model) const {
  if (encoded.empty()) return;
  opline_attach_graph(model, OPLINE_GRAPH_ORIGINAL, runner::kLayersFormat, encoded.data(),
                      encoded.size());
}

}  // namespace opline::hook
