#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "graph/graph.h"

namespace opline {

enum class ModelFormat { kOnnx, kTfLite, kGguf };

// By its content or, failing that, its name. ONNX has no mark, so it is whatever else parses.
std::optional<ModelFormat> FormatOfModel(const std::string& path);
// The layers of an ONNX or TFLite file. A GGUF file has only weights.
Result<Graph> ReadModelFile(const std::string& path);
// The file itself, and those that hold its weights.
std::vector<std::string> FilesOfModel(const std::string& path);

}  // namespace opline
