#include "profile/run_index.h"

#include <algorithm>

#include "profile/run_order.h"

namespace opline {

RunIndex::RunIndex(const Profile& profile, bool by_process) {
  const auto store = std::make_shared<SpillList<IndexedRun>::Store>();
  ForEachRunByTime(profile, [&](RunId id, const Run& run) {
    if (!run.whole || run.is_of_no_thread) return;
    const ProcessId process = by_process ? run.process : ProcessId();
    for (const Owner owner : {Owner{process, run.model}, Owner{process}}) {
      SpillList<IndexedRun>& runs = by_begin_.try_emplace(owner, store).first->second;
      runs.push_back(
          {id, run.begin, run.end(),
           runs.empty() ? Nanos(0) : std::max(runs.back().earlier_runs_end, runs.back().end)});
    }
  });
}

void RunIndex::ForEachAround(Owner owner, Nanos begin, Nanos end, const auto& visit) const {
  constexpr int kMostLookedAt = 256;
  const auto found = by_begin_.find(owner);
  if (found == by_begin_.end()) return;
  const SpillList<IndexedRun>& runs = found->second;
  std::size_t after =
      runs.PartitionPoint([&](const IndexedRun& one) { return one.begin <= begin; });
  for (int i = 0; i < kMostLookedAt && after > 0; ++i) {
    const IndexedRun run = runs[--after];
    if (run.end >= end) visit(run);
    if (run.earlier_runs_end <= end) break;
  }
}

RunId RunIndex::RunAround(Owner owner, Nanos time) const {
  RunId found = kNoRun;
  int count = 0;
  ForEachAround(owner, time, time, [&](const IndexedRun& run) {
    found = run.run;
    ++count;
  });
  return count == 1 ? found : kNoRun;
}

std::vector<RunId> RunIndex::CandidatesFor(Owner owner, const Execution& execution) const {
  std::vector<RunId> runs;
  ForEachAround(owner, execution.begin, execution.end(), [&](const IndexedRun& run) {
    // By a coarse clock, a step just before or after a run can lie wholly on its edge.
    if (execution.end() != run.begin && execution.begin != run.end) runs.push_back(run.run);
  });
  return runs;
}

}  // namespace opline
