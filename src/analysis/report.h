#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/accounting.h"
#include "analysis/counters.h"
#include "analysis/findings/findings.h"
#include "analysis/growth.h"
#include "analysis/inputs.h"
#include "analysis/inside/run_memory.h"
#include "analysis/inside/start_up.h"
#include "analysis/leaves.h"
#include "analysis/memory.h"
#include "analysis/overhead.h"
#include "analysis/pipeline.h"
#include "analysis/preemption/contention.h"
#include "analysis/rows.h"
#include "analysis/scopes.h"
#include "analysis/selection.h"
#include "analysis/slow_runs/slow_runs.h"
#include "analysis/tokens.h"
#include "base/result.h"
#include "graph/layer_costs.h"
#include "profile/gpu.h"
#include "profile/roof.h"

namespace opline {

enum class SortKey {
  kTypical,
  kTotal,
  kMedian,
  kMax,
  kCalls,
  kName,
  kIndex,
  kFlops,
  kHeadroom,
  kMemory,
  kFirstRun,
  kCounter
};

struct ReportOptions {
  SelectionOptions selection;
  // By default layers, but patterns in a text about a model that repeats blocks.
  std::optional<Grouping> by;
  int depth = 0;
  std::optional<SortKey> sort;        // By default typical times for people, and otherwise totals.
  std::string sort_counter{};         // With SortKey::kCounter, the name of an instrument.
  std::optional<std::string> filter;  // An RE2 pattern, searched for in names and types.
  std::size_t top_of_patterns = 0;    // In place of `top`, where patterns are shown unasked.
  std::size_t top = 0;                // 0 keeps every row.
  // For reading rather than parsing: a report for each model and phase, and modules in tree order.
  bool for_people = false;
  bool is_text = false;                     // For people, and without anything to click on.
  RunDetail run_detail = RunDetail::kNone;  // Of each row's time in the runs.
  bool has_only_times = false;  // No costs, shapes, memory or findings, which take long.
  bool wants_leaves = false;
  bool wants_kernel_rows = false;
  std::optional<std::size_t> most_tables;  // A program may make a model for each request.
};

// All that the exporters show. It refers to its profile.
struct Report {
  bool is_disturbed() const { return contention.is_busy() || lost_share > Contention::kBusyShare; }
  double mean_wall_ns() const {
    return static_cast<double>(accounting.wall.count()) / selection.divisor();
  }

  const Profile& profile;
  const Model& model;
  std::shared_ptr<const Selections> selections;  // Those of the reports that were made with it.
  const Selection& selection;
  Grouping by = Grouping::kLayer;
  bool pools_unasked = false;
  std::optional<SortKey> sort{};  // If one was asked for.
  std::optional<Stats> wall;
  Latencies latencies;
  bool has_approximate_percentiles = false;
  std::vector<InputsSummary> inputs;
  std::vector<TokenRate> tokens;
  std::optional<LatencyGrowth> growth;
  std::optional<Pipeline> pipeline;  // Only in the first of several reports.
  Accounting accounting;
  std::optional<DeviceUse> device_use;
  Contention contention;
  double typical_wall_ns = 0;  // Of a run, with preemption taken out.
  double lost_share = 0;       // Of the steps' time, what was taken out as preemption.
  std::optional<Overhead> overhead;
  CounterTable counters;
  std::optional<MemorySummary> memory;
  std::optional<RunMemory> run_memory;
  std::optional<StartUp> start_up;
  std::optional<CodeSummary> code;  // Under all its steps.
  std::vector<ScopeRow> scopes;
  std::optional<Roof> roof;
  std::optional<GpuRoof> gpu_roof;
  std::shared_ptr<const LayerCosts> layer_costs;
  Cost cost;  // Of all the layers that ran, where it is known.
  bool has_approximate_costs = false;
  std::size_t rows_without_cost = 0;
  double ns_without_cost = 0;            // Their typical time.
  std::size_t rows_without_weights = 0;  // They read some, and how much is unknown.
  std::map<std::string, std::size_t> layers_by_backend;
  std::vector<Finding> findings;
  std::vector<SlowRun> slow_runs;
  std::vector<Row> rows;
  // If they were asked for. Both are of all the rows, whatever the report shows of them.
  std::vector<Leaf> leaves;
  std::vector<Row> kernel_rows;
  std::optional<Row> costliest{};  // Of all rows, if blocks were pooled unasked.
  std::size_t hidden_rows = 0;     // By the filter or the limit.
  double hidden_ns = 0;            // Their typical time.
  Nanos hidden_launching{};        // What the host spent on those that ran on a device.
  bool cut_by_top = false;
  std::size_t hidden_scopes = 0;
  std::vector<std::string> warnings;
};

// Fails on options that no profile could satisfy, so that they can be refused before a long run.
Status CheckOptions(const ReportOptions& options);
Result<std::vector<Report>> BuildReports(const Profile& profile, const ReportOptions& options);

}  // namespace opline
