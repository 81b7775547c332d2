#include "analysis/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/dimensions.h"
#include "base/strings.h"
#include "profile/run_order.h"
#include "profile/run_uses.h"

namespace opline {
namespace {

std::uint64_t PhaseKey(ModelId model, NameId phase) {
  return static_cast<std::uint64_t>(model) << 32 | static_cast<std::uint32_t>(phase);
}

std::vector<ModelSummary> SummarizeModels(const Profile& profile, const RunUses& uses,
                                          const Census& census) {
  IdVector<ModelId, ModelSummary> all(profile.models.size());
  IdVector<ModelId, bool> active(profile.models.size(), false);
  IdMap<std::uint64_t, bool> seen_phases;
  bool only_setup = true;
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    ModelSummary& model = all[run.model];
    if (!std::exchange(model.has_runs, true)) model.first_run = id;
    if (run.mark != Run::Mark::kSetup) only_setup = false, active[run.model] = true;
    if (uses[id] != RunUse::kCounted) return;
    ++model.runs;
    model.time += run.latency();
    if (!std::exchange(seen_phases[PhaseKey(run.model, run.phase)], true))
      model.phases.push_back(run.phase);
  });
  for (const Step& step : profile.steps) {
    ++all[step.model].steps;
    if (step.launch_only || step.waits) all[step.model].has_device_steps = true;
  }
  for (const auto& [step, encloses] : census.enclosing_steps)
    all[profile.steps[step].model].enclosing_steps.push_back(step);
  for (const auto& [step, outside] : census.outside_runs) {
    const ModelId model = profile.steps[step].model;
    active[model] = true;
    all[model].executions_outside_runs += outside.executions;
    if (all[model].runs == 0) all[model].time += outside.self;
  }
  // It comes last, so that it is never the one chosen by default.
  if (profile.loose_model) {
    active[*profile.loose_model] = true;
    if (profile.models.size() > 1) all[*profile.loose_model].time = Nanos(-1);
  }
  std::vector<ModelSummary> models;
  for (const ModelId id : all.ids()) {
    all[id].id = id;
    if (const auto& averages = profile.models[id].averages) {
      all[id].runs = averages->runs.value_or(0);
      active[id] = active[id] || averages->has_latency;
      if (averages->phase != kNoName) all[id].phases = {averages->phase};
    }
    // A program that crashed while setting up has nothing else to show.
    if (active[id] || (only_setup && all[id].has_runs)) models.push_back(std::move(all[id]));
  }
  std::stable_sort(models.begin(), models.end(), [](auto& a, auto& b) { return a.time > b.time; });
  return models;
}

Error NoSuch(std::string_view what, std::string_view wanted, std::set<std::string> names) {
  names.erase("");
  return {fmt::format("the profile has no {} '{}'", what, wanted),
          names.empty() ? "it has none, so leave the option out" : "it has: " + Join(names, ", ")};
}

Result<std::vector<ModelSummary>> AllowedModels(const Profile& profile,
                                                std::vector<ModelSummary> models,
                                                const SelectionOptions& options) {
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

Status KeepRunsOfProcess(const Profile& profile, std::size_t pid, RunUses& uses) {
  std::set<std::uint32_t> with_runs;
  for (const RunId id : profile.runs.ids()) {
    const std::optional<std::uint32_t> own = profile.PidOf(profile.runs[id]);
    if (own && uses[id] != RunUse::kNone) with_runs.insert(*own);
    if (own != pid) uses[id] = RunUse::kNone;
  }
  if (pid <= UINT32_MAX && with_runs.contains(static_cast<std::uint32_t>(pid))) return {};
  return Error{fmt::format("the profile has no runs of a process {}", pid),
               with_runs.empty() ? "it does not say whose its runs are, so leave the option out"
                                 : fmt::format("it has runs of: {}", fmt::join(with_runs, ", "))};
}

Error NoRunOfSize(const DimensionRange& range, const std::set<std::int64_t>& sizes,
                  const std::set<std::string>& names) {
  constexpr std::size_t kMostNamed = 12;
  if (sizes.empty()) {
    std::vector<std::string> some(names.begin(), names.end());
    std::stable_partition(some.begin(), some.end(),
                          [](auto& name) { return !Contains(name, "."); });
    if (some.size() > kMostNamed) some.resize(kMostNamed), some.emplace_back("...");
    return {fmt::format("no run has a dimension '{}'", range.name),
            some.empty() ? "the profile does not say what its runs were given, so leave out --dim"
                         : "they have: " + Join(some, ", ")};
  }
  return {fmt::format("no counted run has that size of '{}'", range.name),
          sizes.size() <= kMostNamed ? fmt::format("they have: {}", fmt::join(sizes, ", "))
                                     : fmt::format("give a range within {}={}..{}", range.name,
                                                   *sizes.begin(), *sizes.rbegin())};
}

Status KeepRunsOfSize(const Profile& profile, const std::string& text, RunUses& uses) {
  OPLINE_LET(range, DimensionRange::Parse(text));
  Dimensions dimensions(profile);
  std::set<std::int64_t> sizes;
  std::set<std::string> names;
  std::set<ModelId> named;
  for (const RunId id : profile.runs.ids()) {
    const Run run = profile.runs[id];
    const std::optional<std::int64_t> size = dimensions.SizeIn(run, range.name);
    if (size && uses[id] == RunUse::kCounted) sizes.insert(*size);
    if (uses[id] == RunUse::kCounted && named.insert(run.model).second) {
      for (const std::string& name : dimensions.NamesIn(run)) names.insert(name);
    }
    if (!size || *size < range.least || *size > range.most) uses[id] = RunUse::kNone;
  }
  const auto kept = sizes.lower_bound(range.least);
  if (kept != sizes.end() && *kept <= range.most) return {};
  return NoRunOfSize(range, sizes, names);
}

void KeepModelsThatRan(const Profile& profile, const RunUses& uses,
                       std::vector<ModelSummary>& models) {
  IdVector<ModelId, bool> ran(profile.models.size(), false);
  for (const RunId id : profile.runs.ids()) {
    if (uses[id] != RunUse::kNone) ran[profile.runs[id].model] = true;
  }
  std::erase_if(models, [&](const ModelSummary& model) { return !ran[model.id]; });
}

void AssignRuns(const Profile& profile, const RunUses& uses, Selections& all) {
  IdMap<std::uint64_t, std::uint32_t> by_phase;
  IdMap<ModelId, std::uint32_t> by_model;
  const auto store = std::make_shared<SpillList<RunId>::Store>();
  all.of_models_without_runs = IdVector<ModelId, Selections::Slot>(profile.models.size());
  for (Selection& selection : all.list) {
    if (!selection.model) continue;
    const ModelId model = *selection.model;
    (selection.phase ? by_phase[PhaseKey(model, *selection.phase)] : by_model[model]) =
        selection.index;
    selection.runs = SpillList<RunId>(store);
    if (!selection.has_runs) all.of_models_without_runs[model] = {true, selection.index};
  }
  all.of_runs.GrowTo(profile.runs.size());
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    const std::uint32_t* index = by_model.Find(run.model);
    if (index == nullptr) index = by_phase.Find(PhaseKey(run.model, run.phase));
    if (index == nullptr || uses[id] == RunUse::kNone) return;
    Selection& selection = all.list[*index];
    const bool is_warmup = uses[id] == RunUse::kWarmup;
    all.of_runs[id] = {
        true, *index,
        is_warmup ? Selections::Slot::kWarmup : static_cast<std::uint32_t>(selection.runs.size())};
    if (is_warmup) ++selection.warmup_runs;
    if (!is_warmup) selection.runs.push_back(id);
  });
}

}  // namespace

Result<std::shared_ptr<const Selections>> Select(const Profile& profile,
                                                 const SelectionOptions& options, bool apart,
                                                 std::size_t most) {
  RunUses uses = ClassifyRuns(profile, options.warmup);
  if (options.process) OPLINE_TRY(KeepRunsOfProcess(profile, *options.process, uses));
  for (const std::string& dim : options.dims) OPLINE_TRY(KeepRunsOfSize(profile, dim, uses));
  auto all = std::make_shared<Selections>();
  all->census = TakeCensus(profile);
  all->models = SummarizeModels(profile, uses, all->census);
  if (options.process || !options.dims.empty()) KeepModelsThatRan(profile, uses, all->models);
  OPLINE_LET(models, AllowedModels(profile, all->models, options));
  for (ModelSummary& model : models) {
    if (!apart && !all->list.empty()) break;
    std::vector<std::optional<NameId>> phases = {std::nullopt};
    if (options.phase || (apart && model.phases.size() > 1))
      phases.assign(model.phases.begin(), model.phases.end());
    model.phases.clear();
    for (const std::optional<NameId> phase : phases) {
      if (all->list.size() == most) {
        ++all->left_out;
        continue;
      }
      all->list.push_back({.index = static_cast<std::uint32_t>(all->list.size()),
                           .model = model.id,
                           .phase = phase,
                           .summary = model,
                           .has_runs = model.has_runs,
                           .averages = profile.models[model.id].averages});
    }
  }
  if (all->list.empty()) all->list.emplace_back();
  AssignRuns(profile, uses, *all);
  const Selection& first = all->list.front();
  if (options.warmup && first.runs.empty() && first.warmup_runs > 0) {
    return Error{fmt::format("--warmup {} leaves none of the profile's {}", *options.warmup,
                             Count(first.warmup_runs, "run")),
                 "choose a smaller number"};
  }
  return std::shared_ptr<const Selections>(std::move(all));
}

}  // namespace opline
