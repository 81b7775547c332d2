#include "models/onnx/bytes/external_data.h"

#include <algorithm>

#include "base/strings.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {

namespace {

using FileSizes = std::map<std::string, std::uint64_t>;

void AddFileOfTensor(std::string_view weight, FileSizes& files) {
  std::string location;
  std::uint64_t end = 0;
  for (const std::string_view pair : FindAll(weight, tensor::kExternalData)) {
    const std::string_view key = FindBytes(pair, entry::kKey);
    const std::string_view value = FindBytes(pair, entry::kValue);
    if (key == "location") location = value;
    if (IsOneOf(key, {"offset", "length"})) end += ParseNumber<std::uint64_t>(value).value_or(0);
  }
  if (!location.empty()) files[location] = std::max(files[location], end);
}

void AddFilesOfGraph(std::string_view message, int depth, FileSizes& files);

void AddFilesOfNode(std::string_view message, int depth, FileSizes& files) {
  for (const std::string_view value : FindAll(message, node::kAttribute)) {
    AddFileOfTensor(FindBytes(value, attribute::kTensor), files);
    if (depth < kMaxGraphDepth)
      AddFilesOfGraph(FindBytes(value, attribute::kGraph), depth + 1, files);
  }
}

void AddFilesOfGraph(std::string_view message, int depth, FileSizes& files) {
  for (Field field(message); field.Next();) {
    if (field.tag() == graph::kInitializer) AddFileOfTensor(field.Bytes(), files);
    if (field.tag() == graph::kSparseInitializer)
      AddFileOfTensor(FindBytes(field.Bytes(), sparse_tensor::kValues), files);
    if (field.tag() == graph::kNode) AddFilesOfNode(field.Bytes(), depth, files);
  }
}

}  // namespace

FileSizes ExternalDataFiles(std::string_view model) {
  FileSizes files;
  try {
    AddFilesOfGraph(FindBytes(model, model::kGraph), 0, files);
    for (const std::string_view body : FindAll(model, model::kFunction)) {
      for (const std::string_view message : FindAll(body, function::kNode))
        AddFilesOfNode(message, 0, files);
    }
  } catch (const protozero::exception&) {
    return {};  // The runtime will name the damage.
  }
  return files;
}

}  // namespace opline::onnx
