#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cost/cost.h"
#include "analysis/counters.h"
#include "analysis/inside/code.h"
#include "analysis/kernel_totals.h"
#include "analysis/run_totals.h"
#include "analysis/selection.h"
#include "analysis/statistics.h"
#include "profile/profile.h"

namespace opline {

enum class Grouping { kLayer, kStep, kType, kModule, kBackend, kKernel, kThread, kRole, kPattern };

// A module's place in the tree, and the totals of everything below it.
struct Subtree {
  std::optional<std::string> parent;
  std::string label;  // The last part of its name.
  int depth = 0;
  Nanos total{};
  std::optional<Stats> per_run;
  double typical_ns = 0;
};

// The repeated blocks that a pattern's row pools.
struct PooledBlocks {
  struct Odd {
    std::string name;   // The pattern with that block's numbers.
    std::string block;  // Those alone.
    double ratio = 1;   // Of its time to the median of the blocks'.
  };

  std::size_t count = 0;
  std::optional<Odd> odd{};
};

// How a time changes with the size of the runs.
struct Growth {
  std::vector<double> mean_ns;     // In a run of each range of sizes.
  std::optional<double> exponent;  // It grows as the size to this power.
};

// One step's part in its row.
struct StepPart {
  std::uint64_t executions = 0;
  Nanos host{};                     // Without waiting.
  std::map<NameId, Nanos> kernels;  // On a device.
};

// In bytes, without weights. Of several steps, each is the most that one has.
struct RowMemory {
  std::uint64_t held = 0;  // By the whole run, meanwhile.
  std::uint64_t output = 0;
  std::uint64_t scratch = 0;
};

// Each step is in exactly one row, so the rows' times add up in every grouping.
struct Row {
  std::string id;
  std::string name;
  std::string type;
  OperatorKind operator_kind = OperatorKind::kUnknown;  // Only by layer.
  std::string backend;
  BackendClass backend_class = BackendClass::kUnknown;  // Unless all its steps agree.
  std::optional<StepKind> kind;
  std::optional<Link> link;
  std::vector<NodeId> layers;  // In a layer's or a step's row, the main one comes first.
  std::vector<StepId> steps;
  std::vector<StepPart> parts;  // One for each of those, unless the row is a kernel's.
  std::optional<std::string> serves;
  bool launch_only = false;
  bool is_too_short = false;  // For its timer, so it has no rates.
  std::uint64_t calls = 0;
  Nanos host{};
  Nanos wait{};
  Nanos inclusive{};
  std::optional<Nanos> device;
  LaunchTotals launches;
  JobTotals jobs;                       // They overlap the host time.
  std::optional<std::uint32_t> thread;  // In a thread's row.
  std::optional<std::string> kernel;    // Its bare name, in a kernel's row.
  std::optional<std::uint64_t> allocated_bytes;
  std::vector<Tally> counters;  // One for each of the report's.
  std::optional<Stats> per_run;
  // Its total for one run, with preemption taken out. It is set by AddTypicalTimes.
  std::optional<double> typical_ns;
  std::optional<Subtree> subtree;
  std::optional<Shape> output;  // Only by layer, and by pattern.
  std::optional<PooledBlocks> blocks;
  std::optional<Growth> growth;
  std::optional<CodeSummary> code;
  std::optional<RowMemory> memory;
  std::optional<Nanos> first_run;  // Its time in the model's very first run.
  RunTotals by_run;                // Only if it was asked for.
  Cost cost;

  // Of each run. Both are unknown where the time is only that of launching.
  std::optional<double> PerSecond(std::optional<double> amount) const;
  std::optional<double> headroom_ns() const;  // If it ran at the roof.
  // Of the kind of time that ranks the row. Waiting never does.
  Nanos total() const { return device.value_or(host); }
};

// What to call a row by layer: its name, with its main layer's module where that adds something.
std::string TitleOf(const Row& row, const Graph& graph);

// What its total is a time of: "device", "launch" or "host".
inline std::string_view KindOfTime(const Row& row) {
  return row.device ? "device" : (row.launch_only ? "launch" : "host");
}

// Makes a selection's rows.
class RowBuilder : public Accumulator {
 public:
  // In order of first execution.
  virtual std::vector<Row> Finish() = 0;
  // Not null if the builder must be shown all the events in a pass before its own.
  virtual Accumulator* scout() { return nullptr; }
};

struct RowOptions {
  Grouping by = Grouping::kLayer;
  int depth = 0;  // Cuts the module tree; 0 leaves it whole.
  RunPlan plan;   // Without one, rows have no times per run.
  bool keeps_runs = false;
};

// `counters` is from ListCounters. It refers to all but the options.
std::unique_ptr<RowBuilder> MakeRowBuilder(const Profile& profile, const Census& census,
                                           const Selection& selection, const CounterTable& counters,
                                           const RowOptions& options);

}  // namespace opline
