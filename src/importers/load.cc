#include "importers/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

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

// The only model that ran, or the one that bears the file's name or was selected.
Result<ModelId> ModelFor(const Profile& profile, const ModelFiles& files) {
  std::set<ModelId> ran;
  for (const Step& step : profile.steps) {
    if (!step.stand_in) ran.insert(step.model);
  }
  if (ran.size() == 1) return *ran.begin();
  if (ran.empty()) return Error{"the profile has no steps to link to --model", "leave out --model"};
  const std::string wanted =
      files.selected.value_or(std::filesystem::path(files.original).filename());
  std::vector<std::string> names;
  for (const ModelId id : ran) {
    if (names.emplace_back(profile.models[id].name) == wanted) return id;
  }
  return Error{"the profile has several models: " + Join(names, ", "),
               "say which one --model is, with 'opline report --select-model NAME'"};
}

Status AddModelFiles(Profile& profile, const ModelFiles& files) {
  if (files.original.empty()) {
    if (files.optimized.empty()) return {};
    return Error{"--optimized-model needs the model that it was made from", "add --model FILE"};
  }
  OPLINE_LET(graph, onnx::ReadGraphFile(files.original));
  OPLINE_LET(chosen, ModelFor(profile, files));
  Model& model = profile.models[chosen];
  if (!model.links_given && !model.graph.nodes.empty()) {
    if (graph.nodes.size() == model.graph.nodes.size() && files.optimized.empty()) return {};
    return Error{
        fmt::format("the recording holds its own graph of '{}', and not this one", model.name),
        "leave out --model and --optimized-model"};
  }
  if (!files.selected) model.name = std::filesystem::path(files.original).filename();
  if (!model.graph.nodes.empty()) {
    model.source = std::move(graph);
    return {};
  }
  model.graph = std::move(graph);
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
