#include "analysis/latencies.h"

#include <map>

#include "analysis/distribution.h"
#include "profile/run_size.h"

namespace opline {

Latencies SummarizeLatencies(const Profile& profile, const Selection& selection) {
  Latencies latencies;
  const std::size_t count = selection.runs.size();
  if (count == 0) return latencies;
  Distribution times(CanKeepEach(profile, count));
  const Run first = profile.runs[selection.runs.front()];
  std::map<ProcessId, std::size_t> runs_by_process;
  for (const RunId id : selection.runs) {
    const Run& run = profile.runs[id];
    times.Add(run.latency());
    if (run.slowed) ++latencies.slowed_runs;
    if (run.phase != first.phase || !HaveAlikeItems(run, first) || run.process != first.process ||
        run.is_of_no_thread)
      latencies.are_alike = false;
    ++runs_by_process[run.process];
  }
  for (const auto& [id, runs] : runs_by_process) {
    if (const auto known = profile.processes.find(id); known != profile.processes.end())
      latencies.processes.push_back({&known->second, runs});
  }
  latencies.wall = times.Summarize();
  latencies.lower_quartile = times.AtRank(count / 4);
  latencies.lower_median = times.AtRank((count - 1) / 2);
  latencies.upper_quartile = times.AtRank(count * 3 / 4);
  return latencies;
}

}  // namespace opline
