#include "models/model_file.h"

#include <filesystem>

#include "base/files.h"
#include "models/onnx/bytes/external_data.h"
#include "models/onnx/reader.h"
#include "models/tflite/reader.h"

namespace opline {

std::optional<ModelFormat> FormatOfModel(const std::string& path) {
  // Looking into a pipe would use it up.
  std::error_code ignored;
  const Result<Mapping> file =
      std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  if (file && tflite::IsModel(file->bytes())) return ModelFormat::kTfLite;
  if (file && file->bytes().starts_with("GGUF")) return ModelFormat::kGguf;
  if (path.ends_with(".onnx") || (file && onnx::ReadGraph(file->bytes())))
    return ModelFormat::kOnnx;
  if (path.ends_with(".tflite")) return ModelFormat::kTfLite;
  if (path.ends_with(".gguf")) return ModelFormat::kGguf;
  return std::nullopt;
}

std::vector<std::string> FilesOfModel(const std::string& path) {
  std::vector<std::string> files = {path};
  std::error_code ignored;
  const Result<Mapping> file =
      std::filesystem::is_regular_file(path, ignored) ? MapFile(path) : Error{};
  if (!file) return files;
  for (const auto& [location, size] : onnx::ExternalDataFiles(file->bytes()))
    files.push_back(std::filesystem::path(path).parent_path() / location);
  return files;
}

Result<Graph> ReadModelFile(const std::string& path) {
  OPLINE_LET(file, MapFile(path));
  if (file.bytes().starts_with("GGUF"))
    return Error{"'" + path + "' is a GGUF file, which has weights but no layers",
                 "leave it out: a recording of llama.cpp holds the layers"};
  if (!tflite::IsModel(file.bytes()) && !path.ends_with(".tflite"))
    return onnx::ReadGraphFile(path);
  Result<Graph> graph = tflite::ReadGraph(file.bytes());
  if (graph) return graph;
  return Error{"cannot read '" + path + "': " + graph.error().what, graph.error().hint};
}

}  // namespace opline
