#include "analysis/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "analysis/cost/row_costs.h"
#include "analysis/pattern_rows.h"
#include "analysis/preemption/typical.h"
#include "analysis/report_warnings.h"
#include "analysis/row_order.h"
#include "analysis/row_outputs.h"
#include "base/strings.h"

namespace opline {
namespace {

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

void AddLosses(const Losses& losses, Report& report) {
  const Accounting& account = report.accounting;
  report.typical_wall_ns =
      std::max(report.mean_wall_ns() - losses.from_latency / report.selection.divisor(), 0.0);
  const Nanos in_steps = std::max(account.layers + account.inserted + account.unmapped, Nanos(1));
  for (const auto& [step, ns] : losses.by_step)
    report.lost_share += ns / static_cast<double>(in_steps.count());
}

void AddCosts(std::vector<Row>& rows, Report& report) {
  report.roof = Roof::From(report.profile.properties);
  const VaryingWork varying = ShapesHold(report)
                                  ? AddCosts(report.profile, report.selection, *report.layer_costs,
                                             {report.roof, report.gpu_roof}, rows)
                                  : VaryingWork();
  AddOutputs(report.profile, report.model, varying, rows);
  if (varying.layer_costs) report.layer_costs = varying.layer_costs;
  report.has_approximate_costs = varying.is_approximate;
  if (varying.lacks_shapes) {
    report.warnings.emplace_back(
        "some costs are left out: reading the shapes of every run would have slowed the program; "
        "'opline run' gives them for one size");
  }
  std::vector<NodeId> with_weights;
  for (const Row& row : rows) {
    if (!row.cost.flops)
      ++report.rows_without_cost, report.ns_without_cost += row.typical_ns.value_or(0);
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
}

// What all the reports of one pass share.
struct SharedTotals {
  SharedTotals(const Profile& profile, const Selections& selections, const SelectionOptions& chosen)
      : counters(ListCounters(profile)),
        memory(profile),
        first_runs(selections),
        code(profile, selections, chosen.dims.empty()),
        pipeline(profile, selections),
        slow_runs(profile, selections) {}

  CounterTable counters;
  CounterTallies counters_outside_runs{counters};
  MemoryTracker memory;
  FirstRuns first_runs;
  CodeTally code;
  PipelineBuilder pipeline;
  SlowRunFinder slow_runs;
  std::optional<Overhead> overhead;
  // The phases of a model have the same layers.
  std::map<const Model*, std::shared_ptr<const LayerCosts>> layer_costs;
};

ReportOptions OptionsFor(const Profile& profile, const Selection& selection,
                         ReportOptions options) {
  const bool pools = !options.by && options.is_text && !options.filter && selection.model &&
                     profile.models[*selection.model].repeats_blocks;
  options.by = options.by.value_or(pools ? Grouping::kPattern : Grouping::kLayer);
  if (pools) options.top = options.top_of_patterns;
  return options;
}

class ReportBuilder {
 public:
  ReportBuilder(const Profile& profile, std::shared_ptr<const Selections> all,
                const Selection& selection, const ReportOptions& options, SharedTotals& shared)
      : profile_(profile),
        all_(std::move(all)),
        selection_(selection),
        options_(OptionsFor(profile, selection, options)),
        by_(options_.by.value_or(Grouping::kLayer)),
        pools_unasked_(!options.by && by_ == Grouping::kPattern),
        shared_(shared),
        plan_(RunPlan::For(profile, *all_, selection, options.run_detail)),
        layers_(RowsBy(Grouping::kLayer)) {
    if (by_ != Grouping::kLayer) groups_ = RowsBy(by_);
    if (options.wants_kernel_rows && by_ != Grouping::kKernel &&
        all_->census.kernels + all_->census.jobs > 0)
      kernels_ = RowsBy(Grouping::kKernel);
  }

  Accumulator* scout() const { return groups_ ? groups_->scout() : nullptr; }

  void Join(Pass& pass) {
    for (Accumulator* one :
         std::initializer_list<Accumulator*>{&accountant_, &estimator_, &counters_, &scopes_,
                                             layers_.get(), groups_.get(), kernels_.get()}) {
      if (one != nullptr) pass.Feed(selection_, *one);
    }
    if (all_->census.kernels > 0) pass.Feed(selection_, device_);
    if (growth_.latency()) pass.Feed(selection_, growth_);
    // What belongs to no run is shown only with the first of several reports, or in the pipeline.
    if (selection_.index > 0 || (options_.is_text && shows_pipeline())) return;
    pass.Watch([&](const Window& window) {
      scopes_.AddThoseOutsideRuns(window);
      return Status();
    });
  }

  Report Finish() {
    static const Model kNoModel;
    Report report{.profile = profile_,
                  .model = selection_.model ? profile_.models[*selection_.model] : kNoModel,
                  .selections = all_,
                  .selection = selection_,
                  .by = by_,
                  .pools_unasked = pools_unasked_,
                  .sort = options_.sort,
                  .latencies = SummarizeLatencies(profile_, selection_),
                  .inputs = SummarizeInputs(profile_, selection_),
                  .tokens = SummarizeTokens(profile_, selection_),
                  .growth = growth_.latency(),
                  .accounting = accountant_.Finish(),
                  .device_use = device_.Finish(),
                  .contention = contention_,
                  .overhead = shared_.overhead,
                  .counters = counters_.Finish(profile_, selection_, shared_.counters_outside_runs),
                  .scopes = scopes_.Finish()};
    report.wall = selection_.averages ? StatsOf(*selection_.averages, report.accounting.wall)
                                      : report.latencies.wall;
    report.has_approximate_percentiles = !plan_.is_exact ||
                                         !CanKeepEach(profile_, selection_.runs.size()) ||
                                         (!keeps_each_scope() && !report.scopes.empty());
    if (selection_.index == 0) report.memory = shared_.memory.Finish();
    if (shows_pipeline()) report.pipeline = shared_.pipeline.Finish();
    std::shared_ptr<const LayerCosts>& costs = shared_.layer_costs[&report.model];
    if (!costs) costs = std::make_shared<LayerCosts>(report.model.graph);
    report.layer_costs = costs;
    std::vector<Row> rows = std::exchange(layers_, nullptr)->Finish();
    const Losses losses = estimator_.Finish();
    AddLosses(losses, report);
    AddTypicalTimes(selection_, losses, rows);
    report.slow_runs = shared_.slow_runs.Of(selection_, contention_, rows);
    if (!options_.has_only_times) AddCostsAndFindings(rows, report);
    if (options_.wants_leaves) report.leaves = LeavesOf(profile_, selection_, losses, rows);
    if (kernels_) {
      report.kernel_rows = kernels_->Finish();
      AddTypicalTimesOfKernels(selection_, losses, rows, report.kernel_rows);
    }
    if (groups_) {
      std::vector<Row> groups = groups_->Finish();
      if (by_ == Grouping::kThread) {
        AddTypicalTimesOfThreads(selection_, report.is_disturbed(), groups);
      } else {
        by_ == Grouping::kKernel ? AddTypicalTimesOfKernels(selection_, losses, rows, groups)
                                 : AddTypicalTimes(selection_, losses, groups);
        SumCosts(rows, groups);
      }
      if (by_ != Grouping::kThread && by_ != Grouping::kKernel) DescribeInsides(report, groups);
      if (by_ == Grouping::kPattern)
        DescribePatterns(profile_, selection_, rows, report.typical_wall_ns, groups);
      rows = std::move(groups);
    }
    growth_.AddTo(rows);
    AddWarnings(rows, options_.for_people, report);
    ArrangeRows(std::move(rows), options_, report);
    return report;
  }

 private:
  void AddCostsAndFindings(std::vector<Row>& rows, Report& report) const {
    report.gpu_roof = GpuRoof::Of(profile_, device_.devices());
    AddCosts(rows, report);
    LookInside(rows, report);
    // Work outside a program's runs is set-up, which advice on inference does not fit.
    if (selection_.model == profile_.loose_model && !profile_.runs.empty()) return;
    report.findings =
        MakeFindings({profile_, selection_, report.model, report.layer_costs->flow(), rows,
                      report.accounting, report.contention, report.typical_wall_ns,
                      report.latencies, report.inputs.size(), shared_.first_runs.Of(selection_),
                      report.device_use, report.tokens, report.roof, report.code, report.start_up});
    WarnOfColdPrompt(report);
  }

  void LookInside(std::vector<Row>& rows, Report& report) const {
    report.start_up =
        SummarizeStartUp(profile_, selection_, shared_.first_runs.Of(selection_), rows);
    // A plan is for a runtime that lets go of what it no longer needs, and for one set of shapes.
    const bool can_plan = PropertyOf(report.model.properties, "memory") == "reused" &&
                          ShapesHold(report) && report.inputs.size() <= 1;
    report.run_memory =
        FindRunMemory(profile_, selection_, *shared_.layer_costs[&report.model],
                      can_plan ? std::span<const Row>(rows) : std::span<const Row>());
    std::vector<StepId> steps;
    for (const Row& row : rows) steps.insert(steps.end(), row.steps.begin(), row.steps.end());
    report.code = shared_.code.Of(selection_, steps);
    DescribeInsides(report, rows);
  }

  void DescribeInsides(const Report& report, std::vector<Row>& rows) const {
    const FirstRun* first =
        report.start_up && report.start_up->first_run ? shared_.first_runs.Of(selection_) : nullptr;
    for (Row& row : rows) {
      if (report.code) row.code = shared_.code.Of(selection_, row.steps);
      if (report.run_memory) row.memory = report.run_memory->Of(row.steps);
      if (first != nullptr) row.first_run = TimeInFirstRun(*first, row);
    }
  }

  bool shows_pipeline() const {
    const SelectionOptions& chosen = options_.selection;
    return selection_.index == 0 && shared_.pipeline.is_wanted() && !chosen.model &&
           !chosen.phase && !chosen.process && chosen.dims.empty();
  }
  bool keeps_each_scope() const { return CanKeepEach(profile_, all_->census.scope_spans); }

  std::unique_ptr<RowBuilder> RowsBy(Grouping by) const {
    const bool is_shown = by == by_;
    return MakeRowBuilder(profile_, all_->census, selection_, shared_.counters,
                          {.by = by,
                           .depth = is_shown ? options_.depth : 0,
                           // An odd block is told by its layers' medians.
                           .plan = is_shown || by_ == Grouping::kPattern ? plan_ : RunPlan(),
                           .keeps_runs = options_.run_detail != RunDetail::kNone});
  }

  const Profile& profile_;
  std::shared_ptr<const Selections> all_;
  const Selection& selection_;
  ReportOptions options_;
  Grouping by_;
  bool pools_unasked_;
  SharedTotals& shared_;
  RunPlan plan_;
  Accountant accountant_{profile_, selection_};
  DeviceWatcher device_{profile_, selection_};
  Contention contention_ = MeasureContention(profile_, *all_, selection_);
  LossEstimator estimator_{profile_, *all_, selection_, contention_};
  GrowthWatcher growth_{profile_, selection_};
  CounterTallies counters_{shared_.counters};
  ScopeTree scopes_{profile_, keeps_each_scope()};
  std::unique_ptr<RowBuilder> layers_;
  std::unique_ptr<RowBuilder> groups_;
  std::unique_ptr<RowBuilder> kernels_;
};

// A report of prefill and decode together would lack what holds for only one of them.
Status AddFindingsOfPhases(const ReportOptions& options, Report& report) {
  if (report.tokens.size() < 2) return {};
  ReportOptions apart{.selection = options.selection, .for_people = true};
  apart.selection.model = report.model.name;
  OPLINE_LET(phases, BuildReports(report.profile, apart));
  for (const Report& phase : phases) {
    for (const Finding& finding : phase.findings) {
      if (!finding.phase.empty() &&
          std::ranges::count(report.findings, finding.id, &Finding::id) == 0)
        report.findings.push_back(finding);
    }
  }
  return {};
}

}  // namespace

Result<std::vector<Report>> BuildReports(const Profile& profile, const ReportOptions& options) {
  OPLINE_TRY(CheckOptions(options));
  OPLINE_LET(selections, Select(profile, options.selection, options.for_people,
                                options.most_tables.value_or(SIZE_MAX)));
  SharedTotals shared(profile, *selections, options.selection);
  OPLINE_TRY(CheckSortKey(options, shared.counters));
  if (profile.overhead) shared.overhead = MeasureOverhead(*profile.overhead);
  Pass scouting(profile, *selections), pass(profile, *selections);
  bool has_scouts = false;
  std::deque<ReportBuilder> builders;
  for (const Selection& selection : selections->list) {
    ReportBuilder& builder = builders.emplace_back(profile, selections, selection, options, shared);
    builder.Join(pass);
    if (Accumulator* scout = builder.scout()) scouting.Feed(selection, *scout), has_scouts = true;
  }
  pass.Watch([&](const Window& window) {
    shared.counters_outside_runs.AddThoseOutsideRuns(window);
    shared.memory.Add(window);
    shared.first_runs.Add(window);
    shared.code.Add(window);
    shared.pipeline.Add(window);
    shared.slow_runs.Add(window);
    return Status();
  });
  if (has_scouts) OPLINE_TRY(scouting.Run());
  OPLINE_TRY(pass.Run());
  std::vector<Report> reports;
  reports.reserve(builders.size());
  for (; !builders.empty(); builders.pop_front()) reports.push_back(builders.front().Finish());
  if (!options.for_people) OPLINE_TRY(AddFindingsOfPhases(options, reports.front()));
  if (selections->left_out > 0) {
    reports.back().warnings.push_back(
        fmt::format("{} not shown: choose with --select-model, or lift the limit with --top 0",
                    Count(selections->left_out, "cheaper table")));
  }
  return reports;
}

}  // namespace opline
