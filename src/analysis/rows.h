#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/cost/cost.h"
#include "analysis/counters.h"
#include "analysis/kernel_totals.h"
#include "analysis/run_totals.h"
#include "analysis/selection.h"
#include "analysis/statistics.h"
#include "profile/profile.h"

namespace opline {

enum class Grouping { kLayer, kStep, kType, kModule, kBackend, kKernel, kThread, kRole };

// A module's place in the tree, and the totals of everything below it.
struct Subtree {
  std::optional<std::string> parent;
  std::string label;  // The last part of its name.
  int depth = 0;
  Nanos total{};
  std::optional<Stats> per_run;
};

// Each step is in exactly one row, so the rows' times add up in every grouping.
struct Row {
  std::string id;
  std::string name;
  std::string type;
  std::string backend;
  std::optional<StepKind> kind;
  std::optional<Link> link;
  std::vector<NodeId> layers;  // In a layer's or a step's row, the main one comes first.
  std::vector<StepId> steps;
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
  std::optional<Subtree> subtree;
  RunTotals by_run;  // Only if it was asked for.
  Cost cost;

  // Of each run. Both are unknown where the time is only that of launching.
  std::optional<double> PerSecond(std::optional<double> amount) const;
  std::optional<double> headroom_ns() const;  // If it ran at the roof.
  // What ranks the row. Waiting never does.
  Nanos total() const { return device.value_or(host); }
};

// In order of first execution. `depth` cuts the module tree; 0 leaves it whole.
std::vector<Row> BuildRows(const Profile& profile, const Selection& selection,
                           const CounterTable& counters, Grouping grouping, int depth,
                           bool keeps_runs = false);

}  // namespace opline
