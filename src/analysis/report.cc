#include "analysis/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/cost/row_costs.h"
#include "analysis/row_order.h"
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

std::size_t CountStepsOutsideRuns(const Report& report) {
  const ExecutionColumns& spans = report.profile.held.executions;
  std::size_t count = 0;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (spans.run[i] != kNoRun) continue;
    if (report.profile.steps[spans.step[i]].model == report.selection.model) ++count;
  }
  return count;
}

void WarnOfDevices(const std::vector<Row>& rows, Report& report) {
  std::set<std::string> backends;
  for (const Row& row : rows) {
    for (const StepId id : row.steps) {
      const Step& step = report.profile.steps[id];
      if (row.launch_only && step.launch_only) backends.insert(step.backend);
    }
  }
  if (backends.empty()) return;
  report.warnings.push_back(fmt::format(
      "times on {} are launch only: they show queueing work, not the device running it{}",
      Join(backends, " and "),
      report.accounting.wait > Nanos(0) ? ". Steps that block on it are counted as waiting" : ""));
}

// Shapes are settled when a profile is read, and a selection made later may count more runs.
bool ShapesHold(const Report& report) {
  const auto& settled = report.model.shapes_for;
  return !settled ||
         std::all_of(report.inputs.begin(), report.inputs.end(), [&](const InputsSummary& given) {
           return FitsShapes(*settled, given.tensors);
         });
}

// The stock instruments read the thread that calls the runtime.
void WarnOfOtherThreads(Report& report) {
  const std::string_view threads = PropertyOf(report.model.properties, "threads");
  std::vector<std::string> names;
  for (const CounterSummary& summary : report.counters.summaries) {
    const Counter& counter = *summary.counter;
    if (counter.around && !counter.absolute && summary.samples.count > 0 &&
        counter.name != "wall_time")
      names.push_back(summary.key);
  }
  if (names.empty() || IsOneOf(threads, {"", "1"})) return;
  report.warnings.push_back(fmt::format(
      "{} of steps and runs: only the calling thread is counted, and not the runtime's workers; "
      "use one thread to count all",
      Join(names, ", ")));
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
  if (!report.selection.has_runs) return;
  if (const std::size_t loose = profile.is_excerpt ? 0 : CountStepsOutsideRuns(report); loose > 0) {
    warnings.push_back(Count(loose, "step") + " outside any whole run left out");
  }
  if (profile.loose_model && !for_people) {
    warnings.push_back(fmt::format("work outside runs is left out; --select-model '{}' shows it",
                                   profile.models[*profile.loose_model].name));
  }
  const std::vector<RunId>& runs = report.selection.runs;
  const auto slowed =
      std::count_if(runs.begin(), runs.end(), [&](RunId run) { return profile.runs[run].slowed; });
  if (slowed > 0) {
    warnings.push_back(fmt::format(
        "the runtime's own profiler, or one-off set-up, slowed {} of these runs", slowed));
  }
  if (rows.empty() && !report.selection.runs.empty())
    warnings.push_back(fmt::format("no {} was recorded in these runs",
                                   report.by == Grouping::kKernel ? "kernel" : "step"));
  if (report.selection.runs.empty() && !report.selection.warmup.empty()) {
    warnings.emplace_back("only warm-up runs finished; 'opline report --warmup 0' counts them");
  }
}

Stats StatsOf(const Averages& averages, Nanos total) {
  const auto number = [](std::optional<Nanos> time) {
    return time ? static_cast<double>(time->count()) : NAN;
  };
  Stats stats = Stats::OfMean(number(total) / static_cast<double>(averages.runs.value_or(1)));
  stats.min = number(averages.min);
  stats.max = number(averages.max);
  if (averages.stddev) stats.stddev = number(averages.stddev);
  return stats;
}

void AddCostsAndFindings(std::vector<Row>& rows, Report& report) {
  report.roof = Roof::From(report.profile.properties);
  report.layer_costs = std::make_shared<LayerCosts>(report.model.graph);
  if (ShapesHold(report))
    AddCosts(report.profile, report.selection, *report.layer_costs, report.roof, rows);
  std::vector<NodeId> with_weights;
  for (const Row& row : rows) {
    if (!row.cost.flops) ++report.rows_without_cost;
    if (!row.cost.weight_bytes && row.cost.parameters != 0) ++report.rows_without_weights;
    if (row.kind == StepKind::kLayer && !row.backend.empty())
      report.layers_by_backend[row.backend] += row.layers.size();
    for (const auto member : {&Cost::flops, &Cost::bytes, &Cost::weight_bytes}) {
      if (const auto amount = row.cost.*member)
        report.cost.*member = (report.cost.*member).value_or(0) + *amount;
    }
    if (row.kind == StepKind::kLayer && row.cost.parameters)
      with_weights.insert(with_weights.end(), row.layers.begin(), row.layers.end());
  }
  if (!with_weights.empty())
    report.cost.parameters = report.layer_costs->ParametersOf(with_weights);
  report.findings = MakeFindings({report.profile, report.selection, report.model,
                                  report.layer_costs->flow(), rows, report.accounting});
}

// What belongs to no run is shown only with the first of several reports.
Report BuildReport(const Profile& profile, Selection selection, const ReportOptions& options,
                   bool is_first) {
  static const Model kNoModel;
  Report report{.profile = profile,
                .model = selection.model ? profile.models[*selection.model] : kNoModel,
                .selection = std::move(selection),
                .models = SummarizeModels(profile, options.selection.warmup),
                .by = options.by};
  std::vector<double> latencies;
  for (const RunId run : report.selection.runs) {
    latencies.push_back(static_cast<double>(profile.runs[run].duration.count()));
  }
  report.wall = Summarize(std::move(latencies));
  report.tokens = SummarizeTokens(profile, report.selection);
  if (report.tokens.empty()) report.inputs = SummarizeInputs(profile, report.selection);
  report.accounting = Account(profile, report.selection);
  if (const auto& averages = report.selection.averages)
    report.wall = StatsOf(*averages, report.accounting.wall);
  if (profile.overhead) report.overhead = MeasureOverhead(*profile.overhead);
  report.counters = SummarizeCounters(profile, report.selection);
  if (is_first) report.memory = SummarizeMemory(profile);
  report.scopes = SummarizeScopes(profile, report.selection, is_first);
  std::vector<Row> rows = BuildRows(profile, report.selection, report.counters, Grouping::kLayer, 0,
                                    options.keeps_runs);
  AddCostsAndFindings(rows, report);
  if (options.by != Grouping::kLayer) {
    std::vector<Row> groups = BuildRows(profile, report.selection, report.counters, options.by,
                                        options.depth, options.keeps_runs);
    if (options.by != Grouping::kThread) SumCosts(rows, groups);
    rows = std::move(groups);
  }
  AddWarnings(rows, options.for_people, report);
  ArrangeRows(std::move(rows), options, report);
  return report;
}

}  // namespace

Result<std::vector<Report>> BuildReports(const Profile& profile, const ReportOptions& options) {
  OPLINE_TRY(CheckOptions(options));
  OPLINE_LET(selections, Select(profile, options.selection, options.for_people));
  std::vector<Report> reports;
  for (Selection& selection : selections) {
    if (reports.size() == options.most_tables) {
      reports.back().warnings.push_back(
          fmt::format("{} not shown: choose with --select-model, or lift the limit with --top 0",
                      Count(selections.size() - reports.size(), "cheaper table")));
      break;
    }
    reports.push_back(BuildReport(profile, std::move(selection), options, reports.empty()));
  }
  return reports;
}

}  // namespace opline
