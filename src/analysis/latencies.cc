#include "analysis/latencies.h"

#include "analysis/distribution.h"

namespace opline {

Latencies SummarizeLatencies(const Profile& profile, const Selection& selection) {
  Latencies latencies;
  const std::size_t count = selection.runs.size();
  if (count == 0) return latencies;
  Distribution times(CanKeepEach(profile, count));
  const NameId phase = profile.runs[selection.runs.front()].phase;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    times.Add(run.duration);
    if (run.slowed) ++latencies.slowed_runs;
    if (run.phase != phase) latencies.has_one_phase = false;
  }
  latencies.wall = times.Summarize();
  latencies.lower_quartile = times.AtRank(count / 4);
  latencies.lower_median = times.AtRank((count - 1) / 2);
  latencies.upper_quartile = times.AtRank(count * 3 / 4);
  return latencies;
}

}  // namespace opline
