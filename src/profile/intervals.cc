#include "profile/intervals.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/strings.h"

namespace opline {

namespace {

// Returns those that overlap.
std::vector<TimedInterval> AddNested(std::vector<TimedInterval> intervals,
                                     TimelineBuilder::Lane& lane, Nanos slack) {
  std::vector<TimedInterval> overlapping;
  std::stable_sort(intervals.begin(), intervals.end(),
                   [](const TimedInterval& a, const TimedInterval& b) {
                     return std::tuple(a.thread, a.begin, a.what.index(), b.end) <
                            std::tuple(b.thread, b.begin, b.what.index(), a.end);
                   });
  std::vector<TimedInterval> open;
  const auto close = [&] {
    const TimedInterval& last = open.back();
    const auto* model = std::get_if<ModelId>(&last.what);
    if (model != nullptr) lane.EndRun(last.end, *model);
    if (model == nullptr) lane.EndStep(last.end, std::get<StepId>(last.what));
    open.pop_back();
  };
  for (TimedInterval& next : intervals) {
    // By a coarse clock, a run's last step can take no time and begin as the run ends.
    const auto holds_next = [&](const TimedInterval& outer) {
      const bool is_last_step = std::holds_alternative<ModelId>(outer.what) &&
                                std::holds_alternative<StepId>(next.what) && next.end == outer.end;
      return outer.thread == next.thread && (outer.end > next.begin || is_last_step);
    };
    while (!open.empty() && !holds_next(open.back())) close();
    if (!open.empty() && next.end - open.back().end > slack) {
      overlapping.push_back(next);
      continue;
    }
    if (!open.empty()) next.end = std::min(next.end, open.back().end);
    lane.SetThread(next.thread);
    if (const auto* model = std::get_if<ModelId>(&next.what)) {
      lane.BeginRun(next.begin, *model, next.phase, Run::Mark::kNone);
    } else {
      lane.BeginStep(next.begin, std::get<StepId>(next.what));
    }
    open.push_back(next);
  }
  while (!open.empty()) close();
  return overlapping;
}

// Each goes to the first further thread that is free, and none nests in another.
void AddApart(std::vector<TimedInterval> intervals, TimelineBuilder::Lane& lane) {
  constexpr std::uint32_t kFirstThread = 1U << 31;
  std::stable_sort(
      intervals.begin(), intervals.end(),
      [](const TimedInterval& a, const TimedInterval& b) { return a.begin < b.begin; });
  std::multimap<Nanos, std::uint32_t> busy_until;
  for (TimedInterval& next : intervals) {
    const bool is_free = !busy_until.empty() && busy_until.begin()->first <= next.begin;
    next.thread = is_free ? busy_until.extract(busy_until.begin()).mapped()
                          : kFirstThread + static_cast<std::uint32_t>(busy_until.size());
    busy_until.emplace(next.end, next.thread);
  }
  AddNested(std::move(intervals), lane, Nanos::max());
}

}  // namespace

void AddIntervals(std::vector<TimedInterval> intervals, TimelineBuilder::Lane& lane, Nanos slack) {
  AddApart(AddNested(std::move(intervals), lane, slack), lane);
}

void AddTimeline(std::vector<TimedInterval> intervals, Nanos slack, Profile& profile) {
  TimelineBuilder timeline(profile);
  AddIntervals(std::move(intervals), timeline.AddLane(0), slack);
  const TimelineBuilder::Leftovers left = timeline.Finish();
  if (left.unpaired > 0)
    profile.NoteLoss("spans that nest deeper than the limit of 1024 are left out");
  if (left.tangled_runs > 0)
    profile.NoteLoss(
        Count(left.tangled_runs, "run") +
        " left out, as steps on other threads may belong to any of those that overlap");
}

}  // namespace opline
