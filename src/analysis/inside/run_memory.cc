#include "analysis/inside/run_memory.h"

#include <algorithm>
#include <map>

#include "analysis/inside/planned_footprint.h"
#include "profile/run_size.h"

namespace opline {
namespace {

RowMemory LargerOfEach(const RowMemory& a, const RowMemory& b) {
  return {std::max(a.held, b.held), std::max(a.output, b.output), std::max(a.scratch, b.scratch)};
}

// Runs come in order of their beginning, so the last that fits is the innermost.
std::vector<std::optional<RunId>> RunsOfFootprints(const Profile& profile, ModelId model) {
  const std::vector<Footprint>& footprints = profile.models[model].footprints;
  std::multimap<Nanos, std::size_t> by_time;
  for (std::size_t i = 0; i < footprints.size(); ++i) by_time.emplace(footprints[i].time, i);
  std::vector<std::optional<RunId>> runs(footprints.size());
  for (const RunId id : profile.runs.ids()) {
    const Run run = profile.runs[id];
    if (run.model != model) continue;
    for (auto one = by_time.lower_bound(run.begin); one != by_time.end() && one->first <= run.end();
         ++one)
      runs[one->second] = id;
  }
  return runs;
}

bool AreAlike(const Run& a, const Run& b) {
  return a.phase == b.phase && a.inputs_key() == b.inputs_key() && HaveAlikeItems(a, b);
}

// Whether each footprint is of a run like one of those that count.
std::vector<bool> ChooseFootprints(const Profile& profile, const Selection& selection,
                                   const std::vector<std::optional<RunId>>& runs) {
  std::vector<bool> chosen(runs.size());
  std::multimap<std::uint64_t, std::pair<std::size_t, Run>> open;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (const std::optional<RunId> id = runs[i])
      open.insert({profile.runs[*id].inputs_key(), {i, profile.runs[*id]}});
  }
  for (const RunId id : selection.runs) {
    if (open.empty()) break;
    const Run run = profile.runs[id];
    for (auto [one, end] = open.equal_range(run.inputs_key()); one != end;) {
      const bool fits = AreAlike(one->second.second, run);
      if (fits) chosen[one->second.first] = true;
      one = fits ? open.erase(one) : std::next(one);
    }
  }
  // Its run lies before the recorded period, and no run of another size has followed.
  if (runs.size() == 1 && !runs.front()) chosen.front() = true;
  return chosen;
}

RunMemory Summarize(const Profile& profile, const Footprint& footprint) {
  std::vector<RowMemory> amounts(footprint.steps.size() + 1);
  for (const Footprint::Block& block : footprint.blocks) {
    RowMemory& own = amounts[block.first];
    (block.is_scratch ? own.scratch : own.output) += block.bytes;
    own.held += block.bytes, amounts[block.last + 1].held -= block.bytes;
  }
  RunMemory memory{.is_measured = !footprint.is_planned};
  std::size_t peak = 0;
  for (std::size_t i = 0; i < footprint.steps.size(); ++i) {
    if (i > 0) amounts[i].held += amounts[i - 1].held;
    if (amounts[i].held > amounts[peak].held) peak = i;
    RowMemory& most = memory.by_step[footprint.steps[i]];
    most = LargerOfEach(most, amounts[i]);
  }
  memory.peak_step = footprint.steps[peak];
  if (memory.is_measured) memory.scratch = 0;
  std::map<std::string, std::uint64_t> by_name;
  for (const Footprint::Block& block : footprint.blocks) {
    if (block.first > peak || block.last < peak) continue;
    block.is_scratch ? void(memory.scratch = memory.scratch.value_or(0) + block.bytes)
                     : void(memory.activations += block.bytes);
    by_name[(block.is_scratch ? "scratch of " : "") +
            TitleOfStep(profile, footprint.steps[block.first])] += block.bytes;
  }
  for (const auto& [name, bytes] : by_name) memory.at_peak.push_back({name, bytes});
  std::ranges::stable_sort(memory.at_peak, std::greater(), &NamedBytes::bytes);
  return memory;
}

}  // namespace

std::string TitleOfStep(const Profile& profile, StepId id) {
  const Step& step = profile.steps[id];
  if (step.layers.empty()) return step.name;
  const Graph& graph = profile.models[step.model].graph;
  const std::string layer =
      WithModule(graph.DisplayName(step.layers.front()), graph.nodes[step.layers.front()]);
  return step.kind == StepKind::kLayer ? layer : step.type + " for " + layer;
}

std::optional<RowMemory> RunMemory::Of(std::span<const StepId> steps) const {
  std::optional<RowMemory> all;
  for (const StepId step : steps) {
    const RowMemory* one = by_step.Find(step);
    if (one != nullptr) all = LargerOfEach(all.value_or(RowMemory()), *one);
  }
  return all;
}

std::optional<RunMemory> FindRunMemory(const Profile& profile, const Selection& selection,
                                       const LayerCosts& costs, std::span<const Row> rows) {
  if (!selection.model) return std::nullopt;
  const std::vector<Footprint>& footprints = profile.models[*selection.model].footprints;
  std::optional<RunMemory> largest;
  // What a device holds is not seen.
  if (!footprints.empty() && !selection.summary.has_device_steps) {
    const std::vector<std::optional<RunId>> runs = RunsOfFootprints(profile, *selection.model);
    const std::vector<bool> chosen = ChooseFootprints(profile, selection, runs);
    for (std::size_t i = 0; i < footprints.size(); ++i) {
      if (!chosen[i]) continue;
      RunMemory memory = Summarize(profile, footprints[i]);
      memory.run = runs[i];
      if (!largest || memory.peak() > largest->peak()) largest = std::move(memory);
    }
  }
  if (const std::optional<Footprint> planned = largest ? std::nullopt : PlanFootprint(costs, rows))
    largest = Summarize(profile, *planned);
  if (largest) largest->weights = costs.WeightBytes();
  return largest;
}

}  // namespace opline
