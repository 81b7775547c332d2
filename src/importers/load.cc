#include "importers/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "base/strings.h"
#include "importers/acl/importer.h"
#include "importers/armnn/importer.h"
#include "importers/importer.h"
#include "importers/onnxruntime/importer.h"
#include "importers/opline/importer.h"
#include "link/link.h"
#include "models/onnx/reader.h"

namespace opline {
namespace {

constexpr std::array kImporters = {
    kRecordingImporter, kArmNnStreamImporter, kOnnxRuntimeImporter,
    kArmNnJsonImporter, kAclImporter,
};

// A profile may come far down in a log, after whole tensors that the program printed.
constexpr std::array<std::size_t, 2> kSniffBytes = {1 << 16, 64 << 20};

Error Unrecognised(std::string_view first_bytes, const std::string& name) {
  if (first_bytes.empty()) {
    return {fmt::format("'{}' is empty", name),
            "let the program that writes it finish; in ONNX Runtime, call end_profiling()"};
  }
  if (name.ends_with(".onnx")) {
    return {fmt::format("'{}' is not a profile", name), "to profile a model, use 'opline run'"};
  }
  std::vector<std::string_view> formats;
  for (const Importer& importer : kImporters) formats.push_back(importer.description);
  return {fmt::format("'{}' is in no format that opline reads", name),
          "give one of: " + Join(formats, "; ")};
}

// Two sessions or processes may load one file, and --select-model goes by name.
void TellModelsApart(Profile& profile) {
  IdVector<ModelId, std::optional<Nanos>> first_run(profile.models.size());
  for (const Run& run : profile.runs) {
    if (run.mark != Run::Mark::kSetup)
      first_run[run.model] = std::min(run.begin, first_run[run.model].value_or(run.begin));
  }
  std::set<std::pair<Nanos, ModelId>> in_order;
  for (const ModelId id : first_run.ids()) {
    if (first_run[id]) in_order.emplace(*first_run[id], id);
  }
  std::map<std::string, int> uses;
  for (const auto& [time, id] : in_order) {
    std::string& name = profile.models[id].name;
    if (const int use = ++uses[name]; use > 1) name += fmt::format(" #{}", use);
  }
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
  std::string_view first_bytes;
  const auto* importer = kImporters.end();
  for (const std::size_t size : kSniffBytes) {
    if (importer != kImporters.end()) break;
    first_bytes = input.Peek(size).substr(0, size);
    OPLINE_TRY(input.status());
    importer = std::find_if(kImporters.begin(), kImporters.end(),
                            [&](const Importer& one) { return one.sniff(first_bytes); });
  }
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
  TellModelsApart(*profile);
  OPLINE_TRY(AddModelFiles(*profile, files));
  OPLINE_TRY(link::LinkSteps(*profile));
  return profile;
}

}  // namespace opline
