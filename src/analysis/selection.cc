#include "analysis/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "profile/run_uses.h"

namespace opline {
namespace {

Selection SelectRuns(const Profile& profile, const IdVector<RunId, RunUse>& uses, ModelId model,
                     std::optional<NameId> phase) {
  Selection selection{.model = model, .phase = phase, .averages = profile.models[model].averages};
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    const bool chosen = run.model == model && (!phase || run.phase == *phase);
    const bool counted = chosen && uses[id] == RunUse::kCounted;
    selection.has_runs = selection.has_runs || run.model == model;
    selection.positions.Add(counted ? static_cast<std::uint32_t>(selection.runs.size())
                                    : Selection::kNotCounted);
    if (counted) selection.runs.push_back(id);
    if (chosen && uses[id] == RunUse::kWarmup) selection.warmup.push_back(id);
  }
  return selection;
}

Error NoSuch(std::string_view what, std::string_view wanted, std::set<std::string> names) {
  names.erase("");
  return {fmt::format("the profile has no {} '{}'", what, wanted),
          names.empty() ? "it has none, so leave the option out" : "it has: " + Join(names, ", ")};
}

Result<std::vector<ModelSummary>> AllowedModels(const Profile& profile,
                                                const SelectionOptions& options) {
  std::vector<ModelSummary> models = SummarizeModels(profile, options.warmup);
  std::set<std::string> names;
  if (options.model) {
    std::erase_if(models, [&](const ModelSummary& model) {
      return *names.insert(profile.models[model.id].name).first != *options.model;
    });
    if (models.empty()) return NoSuch("model", *options.model, names);
  }
  if (options.phase) {
    names.clear();
    std::erase_if(models, [&](ModelSummary& model) {
      std::erase_if(model.phases, [&](NameId phase) {
        return *names.insert(profile.names[phase]).first != *options.phase;
      });
      return model.phases.empty();
    });
    if (models.empty()) return NoSuch("phase", *options.phase, names);
  }
  return models;
}

}  // namespace

std::vector<ModelSummary> SummarizeModels(const Profile& profile,
                                          std::optional<std::size_t> warmup) {
  const IdVector<RunId, RunUse> uses = ClassifyRuns(profile, warmup);
  IdVector<ModelId, ModelSummary> all(profile.models.size());
  IdVector<ModelId, bool> active(profile.models.size(), false);
  const bool only_setup = std::all_of(profile.runs.begin(), profile.runs.end(),
                                      [](const Run& run) { return run.mark == Run::Mark::kSetup; });
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    // A program that crashed while setting up has nothing else to show.
    active[run.model] = active[run.model] || run.mark != Run::Mark::kSetup || only_setup;
    if (uses[id] != RunUse::kCounted) continue;
    ModelSummary& model = all[run.model];
    ++model.runs;
    model.time += run.duration;
    if (std::find(model.phases.begin(), model.phases.end(), run.phase) == model.phases.end()) {
      model.phases.push_back(run.phase);
    }
  }
  for (std::size_t i = 0; i < profile.held.executions.size(); ++i) {
    if (profile.held.executions.run[i] != kNoRun) continue;
    const ModelId model = profile.steps[profile.held.executions.step[i]].model;
    active[model] = true;
    if (all[model].runs == 0) all[model].time += profile.held.executions.self[i];
  }
  // It comes last, so that it is never the one chosen by default.
  if (profile.loose_model) {
    active[*profile.loose_model] = true;
    if (profile.models.size() > 1) all[*profile.loose_model].time = Nanos(-1);
  }
  std::vector<ModelSummary> models;
  for (const ModelId id : all.ids()) {
    all[id].id = id;
    if (const auto& averages = profile.models[id].averages)
      all[id].runs = averages->runs.value_or(0);
    if (active[id]) models.push_back(all[id]);
  }
  std::stable_sort(models.begin(), models.end(), [](auto& a, auto& b) { return a.time > b.time; });
  return models;
}

Result<std::vector<Selection>> Select(const Profile& profile, const SelectionOptions& options,
                                      bool apart) {
  OPLINE_LET(models, AllowedModels(profile, options));
  const IdVector<RunId, RunUse> uses = ClassifyRuns(profile, options.warmup);
  std::vector<Selection> selections;
  for (const ModelSummary& model : models) {
    if (!apart && !selections.empty()) break;
    if (options.phase || (apart && model.phases.size() > 1)) {
      for (const NameId phase : model.phases) {
        selections.push_back(SelectRuns(profile, uses, model.id, phase));
      }
    } else {
      selections.push_back(SelectRuns(profile, uses, model.id, std::nullopt));
    }
  }
  if (selections.empty()) {
    selections.push_back(
        {.positions = IdVector<RunId, std::uint32_t>(profile.runs.size(), Selection::kNotCounted)});
  }
  const Selection& first = selections.front();
  if (options.warmup && first.runs.empty() && !first.warmup.empty()) {
    return Error{fmt::format("--warmup {} leaves none of the profile's {}", *options.warmup,
                             Count(first.warmup.size(), "run")),
                 "choose a smaller number"};
  }
  return selections;
}

}  // namespace opline
