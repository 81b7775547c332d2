#include "profile/run_order.h"

#include <queue>
#include <vector>

namespace opline {

// Runs are numbered in order of time, but for those that a program reported afterwards and those of
// another tool's file. So each is held back only as long as an earlier one may still follow.
void ForEachRunByTime(const Profile& profile, const std::function<void(RunId, const Run&)>& visit) {
  constexpr std::size_t kBlock = 1024;
  std::vector<Nanos> earliest_from(profile.runs.size() / kBlock + 2, Nanos::max());
  bool is_sorted = true;
  Nanos last = Nanos::min();
  for (const RunId id : profile.runs.ids()) {
    const Nanos begin = profile.runs[id].begin;
    Nanos& earliest = earliest_from[static_cast<std::size_t>(id) / kBlock];
    earliest = std::min(earliest, begin);
    is_sorted = is_sorted && std::exchange(last, begin) <= begin;
  }
  if (is_sorted) {
    for (const RunId id : profile.runs.ids()) visit(id, profile.runs[id]);
    return;
  }
  for (std::size_t block = earliest_from.size() - 1; block-- > 0;)
    earliest_from[block] = std::min(earliest_from[block], earliest_from[block + 1]);
  using Held = std::pair<Nanos, RunId>;
  std::priority_queue<Held, std::vector<Held>, std::greater<>> held;
  const auto release_until = [&](Nanos time) {
    for (; !held.empty() && held.top().first <= time; held.pop())
      visit(held.top().second, profile.runs[held.top().second]);
  };
  for (const RunId id : profile.runs.ids()) {
    const auto position = static_cast<std::size_t>(id);
    if (position % kBlock == 0) release_until(earliest_from[position / kBlock]);
    held.emplace(profile.runs[id].begin, id);
  }
  release_until(Nanos::max());
}

}  // namespace opline
