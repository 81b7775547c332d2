#include "profile/intervals.h"

#include <algorithm>
#include <tuple>

namespace opline {

void AddIntervals(std::vector<TimedInterval> intervals, TimelineBuilder::Lane& lane) {
  std::stable_sort(intervals.begin(), intervals.end(),
                   [](const TimedInterval& a, const TimedInterval& b) {
                     return std::tuple(a.thread, a.begin, a.what.index(), b.end) <
                            std::tuple(b.thread, b.begin, b.what.index(), a.end);
                   });
  std::vector<TimedInterval> open;
  const auto close = [&] {
    const TimedInterval& last = open.back();
    const auto* model = std::get_if<ModelId>(&last.what);
    model != nullptr ? lane.EndRun(last.end, *model)
                     : lane.EndStep(last.end, std::get<StepId>(last.what));
    open.pop_back();
  };
  for (TimedInterval& next : intervals) {
    while (!open.empty() && (open.back().thread != next.thread || open.back().end <= next.begin))
      close();
    if (!open.empty()) next.end = std::min(next.end, open.back().end);
    lane.SetThread(next.thread);
    if (const auto* model = std::get_if<ModelId>(&next.what)) {
      lane.BeginRun(next.begin, *model, kNoName, Run::Mark::kNone);
    } else {
      lane.BeginStep(next.begin, std::get<StepId>(next.what));
    }
    open.push_back(next);
  }
  while (!open.empty()) close();
}

}  // namespace opline
