#include "importers/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/strings.h"
#include "importers/importer.h"
#include "importers/onnxruntime/importer.h"
#include "importers/opline/importer.h"
#include "link/link.h"
#include "models/onnx/reader.h"

namespace opline {
namespace {

constexpr std::array kImporters = {
    kRecordingImporter,
    kOnnxRuntimeImporter,
};

constexpr std::size_t kSniffBytes = 1 << 16;

Error Unrecognised(std::string_view first_bytes, const std::string& name) {
  if (first_bytes.empty()) {
    return {fmt::format("'{}' is empty", name),
            "ONNX Runtime writes its profile only when profiling ends: call end_profiling(), or "
            "profile the model with 'opline run'"};
  }
  if (name.ends_with(".onnx")) {
    return {fmt::format("'{}' is not a profile", name), "to profile a model, use 'opline run'"};
  }
  std::vector<std::string_view> formats;
  for (const Importer& importer : kImporters) formats.push_back(importer.description);
  return {fmt::format("'{}' is in no format that opline reads", name),
          "give one of: " + Join(formats, "; ")};
}

Status AddModelFiles(Profile& profile, const ModelFiles& files) {
  if (files.original.empty()) {
    if (files.optimized.empty()) return {};
    return Error{"--optimized-model needs the model that it was made from", "add --model FILE"};
  }
  if (profile.models.size() != 1 || !profile.models.begin()->graph.nodes.empty()) {
    return Error{"--model is for a profile of one model that does not describe its layers",
                 "leave out --model"};
  }
  Model& model = *profile.models.begin();
  OPLINE_LET(graph, onnx::ReadGraphFile(files.original));
  model.graph = std::move(graph);
  model.name = std::filesystem::path(files.original).filename();
  model.links_given = false;
  if (files.optimized.empty()) return {};
  OPLINE_LET(executed, onnx::ReadGraphFile(files.optimized));
  model.executed = std::move(executed);
  return {};
}

}  // namespace

Result<Profile> LoadProfile(ByteStream& input, const std::string& name, const ModelFiles& files) {
  const std::string_view first_bytes = input.Peek(kSniffBytes).substr(0, kSniffBytes);
  OPLINE_TRY(input.status());
  const auto* importer = std::find_if(kImporters.begin(), kImporters.end(),
                                      [&](const Importer& one) { return one.sniff(first_bytes); });
  if (importer == kImporters.end()) return Unrecognised(first_bytes, name);

  Result<Profile> profile = importer->read(input);
  if (!profile) {
    return Error{fmt::format("cannot read '{}': {}", name, profile.error().what),
                 profile.error().hint};
  }
  profile->format = importer->name;
  for (Model& model : profile->models) {
    if (model.name.empty()) model.name = std::filesystem::path(name).filename();
  }
  OPLINE_TRY(AddModelFiles(*profile, files));
  OPLINE_TRY(link::LinkSteps(*profile));
  return profile;
}

}  // namespace opline
