#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "graph/graph.h"
#include "models/model_format.h"

namespace opline {

using ModelFormats = std::span<const ModelFormat* const>;

// By its content or, failing that, its name. Null if it is none of these.
const ModelFormat* FormatOfModel(const std::string& path, ModelFormats formats);
// The file itself, and those that hold its weights.
std::vector<std::string> FilesOfModel(const std::string& path, ModelFormats formats);

struct ModelFile {
  static Result<ModelFile> Identify(const std::string& path, ModelFormats formats);

  Result<Graph> ReadLayers() const;
  std::vector<Signature> Signatures() const;
  std::map<std::string, Container> ContainerInputs() const;
  // Where they lie, relative to the model, and the least size of each.
  Result<std::map<std::string, std::uint64_t>> WeightFiles() const;

  std::string path;
  const ModelFormat* format;
};

}  // namespace opline
