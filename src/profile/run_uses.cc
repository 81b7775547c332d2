#include "profile/run_uses.h"

#include <algorithm>

namespace opline {

IdVector<RunId, RunUse> ClassifyRuns(const Profile& profile, std::optional<std::size_t> warmup) {
  IdVector<ModelId, std::vector<RunId>> by_model(profile.models.size());
  for (const RunId id : profile.runs.ids()) {
    const Run& run = profile.runs[id];
    if (run.mark != Run::Mark::kSetup) by_model[run.model].push_back(id);
  }
  IdVector<RunId, RunUse> uses(profile.runs.size(), RunUse::kNone);
  for (std::vector<RunId>& runs : by_model) {
    std::stable_sort(runs.begin(), runs.end(), [&](RunId a, RunId b) {
      return profile.runs[a].begin < profile.runs[b].begin;
    });
    const auto marked = [&](RunId id) { return profile.runs[id].mark == Run::Mark::kWarmup; };
    std::optional<std::size_t> first = warmup;
    if (!first && !profile.marks_warmup && std::none_of(runs.begin(), runs.end(), marked)) {
      // A prompt is no warm-up, unless the same is done again.
      const auto is_like_first = [&](RunId id) {
        const Run &run = profile.runs[id], &earliest = profile.runs[runs.front()];
        return earliest.phase == kNoName ||
               (run.phase == earliest.phase && run.inputs == earliest.inputs);
      };
      first = runs.size() >= 3 && std::any_of(runs.begin() + 1, runs.end(), is_like_first) ? 1 : 0;
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (!profile.runs[runs[i]].whole) continue;
      uses[runs[i]] = (first ? i < *first : marked(runs[i])) ? RunUse::kWarmup : RunUse::kCounted;
    }
  }
  return uses;
}

}  // namespace opline
