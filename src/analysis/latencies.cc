#include "analysis/latencies.h"

#include "analysis/distribution.h"
#include "profile/run_size.h"

namespace opline {

Latencies SummarizeLatencies(const Profile& profile, const Selection& selection) {
  Latencies latencies;
  const std::size_t count = selection.runs.size();
  if (count == 0) return latencies;
  Distribution times(CanKeepEach(profile, count));
  const Run first = profile.runs[selection.runs.front()];
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    times.Add(run.duration);
    if (run.slowed) ++latencies.slowed_runs;
    if (run.phase != first.phase || !HaveAlikeItems(run, first) || run.process != first.process ||
        run.is_of_no_thread)
      latencies.are_alike = false;
    ++latencies.runs_by_process[run.process];
  }
  latencies.wall = times.Summarize();
  latencies.lower_quartile = times.AtRank(count / 4);
  latencies.lower_median = times.AtRank((count - 1) / 2);
  latencies.upper_quartile = times.AtRank(count * 3 / 4);
  return latencies;
}

}  // namespace opline
