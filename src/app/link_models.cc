#include "app/link_models.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "app/declare_facts.h"
#include "app/runtimes.h"
#include "base/strings.h"
#include "link/phases.h"
#include "profile/stored.h"

namespace opline {
namespace {

// What is known of a model besides its runtime's own account.
struct KnownGraphs {
  std::optional<link::LinkTarget> target;
  std::string name;               // Of the file that the user gave.
  std::optional<Graph> executed;  // A recording may hold it without the model's file.
  const link::Linker* of_own_graphs = nullptr;
  std::vector<Graph> own_graphs;
};

// The runtime's own for the format, or else a general one.
const link::Linker* FindLinker(const Model& model, std::string_view format) {
  const RuntimeInfo* own = FindRuntime(model.runtime);
  const link::Linker* general = nullptr;
  for (const RuntimeInfo* runtime : Runtimes()) {
    for (const link::Linker& linker : runtime->linkers) {
      if (linker.format->name != format) continue;
      if (runtime == own) return &linker;
      if ((linker.is_general || linker.from_own_graphs != nullptr) && general == nullptr)
        general = &linker;
    }
  }
  return general;
}

Error NoLinkerFor(const ModelFormat& format) {
  std::vector<std::string_view> titles;
  for (const RuntimeInfo* runtime : Runtimes()) {
    for (const link::Linker& linker : runtime->linkers) {
      if (linker.format == &format) titles.push_back(runtime->title);
    }
  }
  return {
      fmt::format("a {} file cannot be linked to this profile", format.title),
      titles.empty() ? "leave out --model" : "give it with a profile of " + Join(titles, " or ")};
}

Error UnusableFormat(const Model& model, const std::string& format) {
  std::vector<std::string> usable;
  for (const ModelFormat* known : KnownFormats()) {
    if (FindLinker(model, known->name) != nullptr)
      usable.push_back(fmt::format("'{}'", known->name));
  }
  return {fmt::format("its format is '{}', and opline reads {}", format, Join(usable, " or "))};
}

Result<link::LinkTarget> ReadAttached(const Model& model, const AttachedGraph& file) {
  std::optional<Graph> layers =
      file.format == runner::kLayersFormat ? DecodeGraph(file.bytes) : std::nullopt;
  const std::string format = layers ? layers->format : file.format;
  const link::Linker* linker = FindLinker(model, format);
  if (linker == nullptr) return UnusableFormat(model, format);
  if (layers) return link::LinkTarget{linker, std::move(*layers)};
  OPLINE_LET(graph, linker->format->read_layers(file.bytes));
  return link::LinkTarget{linker, std::move(graph)};
}

KnownGraphs TakeAttachedGraphs(Model& model) {
  KnownGraphs known;
  for (const AttachedGraph& file : std::exchange(model.attached, {})) {
    Result<link::LinkTarget> read = ReadAttached(model, file);
    if (!read) {
      model.warnings.push_back("an attached graph was ignored: " + read.error().what);
    } else if (file.is_executed && read->linker->from_own_graphs != nullptr) {
      known.of_own_graphs = read->linker;
      known.own_graphs.push_back(std::move(read->file));
    } else if (file.is_executed) {
      known.executed = std::move(read->file);
    } else if (!known.target || file.format == runner::kLayersFormat) {
      // A hook attaches its layers again when it has seen their shapes change.
      known.target = std::move(*read);
      known.target->is_attached = true;
    }
  }
  return known;
}

// By their layers, their edges and their weights' shapes. A recording has no more.
bool AreTheSameModel(const Graph& a, const Graph& b) {
  const auto same_tensors = [&](const std::vector<TensorId>& ours,
                                const std::vector<TensorId>& theirs) {
    return std::equal(
        ours.begin(), ours.end(), theirs.begin(), theirs.end(), [&](TensorId x, TensorId y) {
          const Tensor &one = a.tensors[x], &other = b.tensors[y];
          return one.name == other.name && (!one.is_initializer || one.type == other.type);
        });
  };
  return std::equal(a.nodes.begin(), a.nodes.end(), b.nodes.begin(), b.nodes.end(),
                    [&](const Node& x, const Node& y) {
                      return x.name == y.name && x.type == y.type &&
                             same_tensors(x.inputs, y.inputs);
                    });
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
  // An exporter saves the names of a model beside it, with another extension.
  const auto stem = [](const std::string& name) { return std::filesystem::path(name).stem(); };
  const auto has_stem = [&](ModelId id) { return stem(profile.models[id].name) == stem(wanted); };
  if (!files.selected && std::ranges::count_if(ran, has_stem) == 1)
    return *std::ranges::find_if(ran, has_stem);
  return Error{"the profile has several models: " + Join(names, ", "),
               "say which one --model is, with 'opline report --select-model NAME'"};
}

Status AddModelFiles(Profile& profile, const ModelFiles& files,
                     IdVector<ModelId, KnownGraphs>& all) {
  if (files.original.empty()) {
    if (files.optimized.empty()) return {};
    return Error{"--optimized-model needs the model that it was made from", "add --model FILE"};
  }
  OPLINE_LET(file, ModelFile::Identify(files.original, KnownFormats()));
  OPLINE_LET(graph, file.ReadLayers());
  OPLINE_LET(chosen, ModelFor(profile, files));
  Model& model = profile.models[chosen];
  KnownGraphs& known = all[chosen];
  const bool has_own_layers = !model.graph.nodes.empty();
  // Where a runtime's own layers are matched by name, another export of the model will do too.
  if (known.target && !(has_own_layers && known.target->linker->is_general)) {
    if (AreTheSameModel(graph, known.target->file) && files.optimized.empty()) return {};
    return Error{
        fmt::format("the recording holds its own graph of '{}', and not this one", model.name),
        "leave out --model and --optimized-model"};
  }
  if (!files.selected) known.name = std::filesystem::path(files.original).filename();
  const link::Linker* linker = FindLinker(model, file.format->name);
  if (linker == nullptr) return NoLinkerFor(*file.format);
  known.target = {linker, std::move(graph)};
  if (files.optimized.empty() || has_own_layers || linker->from_executed_graph == nullptr)
    return {};
  const ModelFile optimized{files.optimized, file.format};
  OPLINE_LET(executed, optimized.ReadLayers());
  known.executed = std::move(executed);
  return {};
}

IdVector<ModelId, std::vector<StepId>> StepsInOrderOfExecution(const Profile& profile) {
  IdVector<ModelId, std::vector<StepId>> all(profile.models.size());
  for (const StepId id : profile.steps.ids()) {
    if (!profile.steps[id].stand_in) all[profile.steps[id].model].push_back(id);
  }
  for (std::vector<StepId>& steps : all) {
    std::stable_sort(steps.begin(), steps.end(), [&](StepId a, StepId b) {
      return profile.steps[a].order < profile.steps[b].order;
    });
  }
  return all;
}

// The steps that the model's runtime handed to another are linked by that one.
Status LinkSteps(const link::ModelSteps& subject, KnownGraphs& known) {
  if (known.of_own_graphs == nullptr) return link::LinkModel(subject, std::move(known.target));
  std::vector<StepId> kept = subject.steps;
  std::erase_if(kept, [&](StepId id) {
    return subject.profile.steps[id].backend == known.of_own_graphs->delegated_backend;
  });
  OPLINE_TRY(link::LinkModel({subject.profile, subject.model, kept, subject.inputs},
                             std::move(known.target)));
  known.of_own_graphs->from_own_graphs(subject, known.own_graphs);
  return {};
}

}  // namespace

Status LinkModels(Profile& profile, const ModelFiles& files, const LoadOptions& options) {
  IdVector<ModelId, KnownGraphs> graphs;
  const IdVector<ModelId, std::vector<StepId>> steps = StepsInOrderOfExecution(profile);
  for (const ModelId id : profile.models.ids()) {
    Model& model = profile.models[id];
    graphs.Add(TakeAttachedGraphs(model));
    const RuntimeInfo* runtime = FindRuntime(model.runtime);
    if (runtime != nullptr && runtime->find_layers != nullptr)
      runtime->find_layers(profile, model, steps[id]);
  }
  OPLINE_TRY(AddModelFiles(profile, files, graphs));
  IdVector<ModelId, const Graph*> layers;
  for (const ModelId id : profile.models.ids())
    layers.Add(graphs[id].target ? &graphs[id].target->file : &profile.models[id].graph);
  link::DeclarePhases(profile, layers);
  const IdVector<ModelId, link::RunInputs> inputs =
      link::GatherRunInputs(profile, options.warmup, options.process);
  for (const ModelId id : profile.models.ids()) {
    const link::ModelSteps subject{profile, profile.models[id], steps[id], inputs[id]};
    KnownGraphs& known = graphs[id];
    const std::string format = known.target ? known.target->file.format : "";
    if (known.target) known.target->executed = std::move(known.executed);
    OPLINE_TRY(LinkSteps(subject, known));
    // A file that was ignored is not the model.
    const auto is_linked = [&](StepId step) {
      return profile.steps[step].kind == StepKind::kLayer;
    };
    if (!known.name.empty() && subject.model.graph.format == format &&
        std::ranges::any_of(steps[id], is_linked))
      subject.model.name = known.name;
    OPLINE_TRY(DeclareFacts(subject));
  }
  return {};
}

}  // namespace opline
