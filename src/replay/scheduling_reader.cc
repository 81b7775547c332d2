#include "replay/scheduling_reader.h"

#include <algorithm>

namespace opline::replay {

LoadReader::Amounts LoadReader::Course::SumsAt(Nanos time) const {
  Amounts later = sums;
  for (std::size_t i = 0; i < later.size(); ++i)
    later[i] += rates[i] * static_cast<double>((time - since).count());
  return later;
}

void LoadReader::AddLoad(ProcessId process, Nanos time,
                         const format::Arguments::Values& arguments) {
  Course& course = courses_[process];
  course = {time, course.SumsAt(time)};
  for (std::size_t i = 0; i < course.rates.size(); ++i)
    course.rates[i] =
        static_cast<double>(arguments[i + 1]) / std::max(static_cast<double>(arguments[0]), 1.0);
}

void LoadReader::BeginRun(RunId id, const Run& run) {
  if (const auto course = courses_.find(run.process); course != courses_.end())
    sums_at_begin_[id] = course->second.SumsAt(run.begin);
}

void LoadReader::EndRun(RunId id, Run& run) {
  const auto begun = sums_at_begin_.extract(id);
  if (!begun || run.duration <= Nanos(0)) return;
  const Amounts sums = courses_[run.process].SumsAt(run.end());
  const auto mean = [&](std::size_t i) {
    return static_cast<float>(std::clamp(
        (sums[i] - begun.mapped()[i]) / static_cast<double>(run.duration.count()), 0.0, 1e6));
  };
  run.scheduling.load = {mean(0), mean(1), mean(2)};
}

void AddMeteredRuns(const std::vector<DescriptionBatch>& descriptions, Profile& profile) {
  std::map<std::int64_t, const format::MeteredRun*> by_end;
  for (const DescriptionBatch& batch : descriptions) {
    for (const format::MeteredRun& one : batch.descriptions.metered_runs) by_end[one.end_ns] = &one;
  }
  if (by_end.empty()) return;
  for (Run& run : profile.runs) {
    const std::int64_t middle = (run.begin + run.duration / 2).count();
    const auto around = by_end.lower_bound(middle);
    if (run.scheduling.is_known || around == by_end.end() || around->second->begin_ns > middle)
      continue;
    const format::MeteredRun& metered = *around->second;
    run.scheduling.is_known = true;
    run.scheduling.Add({Nanos(metered.preempted_ns), Nanos(metered.asleep_ns), metered.stalls});
  }
}

}  // namespace opline::replay
