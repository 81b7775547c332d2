#include "analysis/report_warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/strings.h"

namespace opline {
namespace {

std::string WhereItStopped(const Profile& profile, StepId id) {
  const Step& step = profile.steps[id];
  if (step.stand_in) {
    const std::string call = "waiting in " + step.name;
    return step.parent ? WhereItStopped(profile, *step.parent) + ", " + call
                       : "the program stopped while " + call;
  }
  std::string text = fmt::format("the program stopped inside step '{}'", step.name);
  if (step.kind != StepKind::kLayer) return text;
  const Graph& graph = profile.models[step.model].graph;
  const NodeId layer = step.layers.front();
  return text + fmt::format(" (layer '{}', {}, index {})", graph.DisplayName(layer),
                            graph.nodes[layer].type, graph.nodes[layer].index);
}

void WarnOfDevices(const std::vector<Row>& rows, Report& report) {
  std::set<std::string> backends, timed;
  for (const Row& row : rows) {
    for (const StepId id : row.steps) {
      const Step& step = report.profile.steps[id];
      if (step.launch_only) (row.launch_only ? backends : timed).insert(step.backend);
    }
  }
  // Where kernels are timed, a step without any has launched none.
  std::erase_if(backends, [&](const std::string& backend) { return timed.contains(backend); });
  if (backends.empty()) return;
  backends.erase("");
  report.warnings.push_back(fmt::format(
      "{} are launch only: they show queueing work, not the device running it{}",
      backends.empty() ? "some times" : "times on " + Join(backends, " and "),
      report.accounting.wait > Nanos(0) ? ". Steps that block on it are counted as waiting" : ""));
}

// The stock instruments read the thread that calls the runtime, and the workers of known pools.
void WarnOfOtherThreads(Report& report) {
  const std::string_view threads = PropertyOf(report.model.properties, "threads");
  std::vector<std::string> names;
  for (const CounterSummary& summary : report.counters.summaries) {
    const Counter& counter = *summary.counter;
    if (counter.around && !counter.absolute && summary.samples.count > 0 &&
        counter.name != "wall_time")
      names.push_back(summary.key);
  }
  if (names.empty() || IsOneOf(threads, {"", "1"}) || report.accounting.job_threads > 0) return;
  report.warnings.push_back(fmt::format(
      "{} of steps and runs: only the calling thread is counted, and not the runtime's workers; "
      "use one thread to count all",
      Join(names, ", ")));
}

}  // namespace

bool ShapesHold(const Report& report) {
  const auto& settled = report.model.shapes_for;
  return !settled ||
         std::all_of(report.inputs.begin(), report.inputs.end(), [&](const InputsSummary& given) {
           return FitsShapes(*settled, given.tensors);
         });
}

void WarnOfColdPrompt(Report& report) {
  const Selection& selection = report.selection;
  if (selection.runs.size() != 1 || report.tokens.empty() || !report.tokens.front().first_token)
    return;
  const Run& only = report.profile.runs[selection.runs.front()];
  for (const Run& run : report.profile.runs) {
    if (run.model == only.model && run.process == only.process && run.begin < only.begin) return;
  }
  report.warnings.emplace_back(
      "the only prefill was the model's first run, which pays for one-off set-up too; generate "
      "twice to see a warm one");
  for (Finding& finding : report.findings) finding.gain_ns.reset();
}

void AddWarnings(const std::vector<Row>& rows, bool for_people, Report& report) {
  const Profile& profile = report.profile;
  std::vector<std::string>& warnings = report.warnings;
  for (const StepId id : profile.open_steps) warnings.push_back(WhereItStopped(profile, id));
  warnings.insert(warnings.end(), profile.warnings.begin(), profile.warnings.end());
  warnings.insert(warnings.end(), report.model.warnings.begin(), report.model.warnings.end());
  WarnOfDevices(rows, report);
  warnings.insert(warnings.end(), report.counters.warnings.begin(), report.counters.warnings.end());
  WarnOfOtherThreads(report);
  if (report.by == Grouping::kRole && rows.size() == 1 && rows.front().name == "(unknown)")
    warnings.emplace_back(
        "only the layers of a transformer have roles; try --by type or --by module");
  if (!ShapesHold(report))
    warnings.emplace_back(
        "costs are left out: some of these runs had other inputs than the layers' shapes are for");
  if (report.memory && profile.has_blind_spots) {
    warnings.emplace_back(
        "memory figures may be wrong: allocations and releases went unrecorded for a while");
  }
  if (const auto& memory = report.memory;
      memory && memory->unknown_releases + memory->missed_releases > 0) {
    warnings.push_back(fmt::format(
        "memory may be miscounted: {} of an unknown address, and {} of an address in use",
        Count(memory->unknown_releases, "release"), Count(memory->missed_releases, "allocation")));
  }
  if (rows.empty() && report.by == Grouping::kKernel && !report.selection.has_runs)
    warnings.emplace_back("this profile has no times of kernels; leave out --by kernel");
  if (!report.selection.has_runs) return;
  if (const std::size_t loose = report.selection.summary.executions_outside_runs;
      loose > 0 && !profile.is_excerpt) {
    warnings.push_back(Count(loose, "step") + " outside any whole run left out");
  }
  if (profile.loose_model && !for_people) {
    warnings.push_back(fmt::format("work outside runs is left out; --select-model '{}' shows it",
                                   profile.models[*profile.loose_model].name));
  }
  if (const std::size_t slowed = report.latencies.slowed_runs; slowed > 0) {
    warnings.push_back(fmt::format(
        "the runtime's own profiler, or one-off set-up, slowed {} of these runs", slowed));
  }
  if (rows.empty() && !report.selection.runs.empty())
    warnings.push_back(fmt::format("no {} was recorded in these runs",
                                   report.by == Grouping::kKernel ? "kernel" : "step"));
  if (report.selection.runs.empty() && report.selection.warmup_runs > 0) {
    warnings.emplace_back("only warm-up runs finished; 'opline report --warmup 0' counts them");
  }
}

}  // namespace opline
