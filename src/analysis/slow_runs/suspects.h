#pragma once

#include <vector>

#include "analysis/selection.h"

namespace opline {

// One of a selection's slowest runs, and the runs that it is compared with.
struct SuspectRun {
  RunId run;
  double median_ns = 0;       // Of its phase.
  RunId median_run = kNoRun;  // One that took about so long.
  // Typical ones among the runs that are nearest to it in size, and their median.
  std::vector<RunId> peers{};
  double peers_ns = 0;
  double times_larger = 1;  // Than those, where none is of its own size.
};

// The slowest first, but after the run that a snapshot was taken for.
std::vector<SuspectRun> FindSuspectRuns(const Profile& profile, const Selection& selection);

}  // namespace opline
