#pragma once

#include <optional>
#include <vector>

#include "analysis/selection.h"
#include "analysis/statistics.h"

namespace opline {

struct ProcessRuns {
  const Process* process;
  std::size_t runs;
};

// What the counted runs have in common, and how long they took.
struct Latencies {
  std::optional<Stats> wall;
  // Those of actual runs.
  double lower_quartile = 0;
  double lower_median = 0;
  double upper_quartile = 0;
  std::size_t slowed_runs = 0;
  bool are_alike = true;  // In phase, items and process, and none may have waited in a queue.
  std::vector<ProcessRuns> processes;  // Those that have said who they are.
};

Latencies SummarizeLatencies(const Profile& profile, const Selection& selection);

}  // namespace opline
