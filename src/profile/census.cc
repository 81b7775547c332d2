#include "profile/census.h"

#include <algorithm>

#include "profile/profile.h"

namespace opline {
namespace {

constexpr Nanos kMostTime(kMaxTimeNs - 1);

inline void AddTime(Nanos& total, Nanos duration) {
  total = std::min(total + std::min(std::chrono::abs(duration), kMostTime), kMostTime);
}

// Of a window, or of held events.
void AddEvents(const auto& events, Census& census) {
  Nanos time = census.total_time;
  const auto note_place = [&](const Place& place) {
    if (!place.step && place.run == kNoRun) census.has_loose_work = true;
  };
  for (std::size_t i = 0; i < events.executions.size(); ++i) {
    const Execution& execution = events.executions[i];
    AddTime(time, execution.duration);
    if (execution.self < execution.duration) census.enclosing_steps[execution.step] = true;
    if (execution.run != kNoRun) continue;
    Census::OutsideRuns& outside = census.outside_runs[execution.step];
    ++outside.executions;
    AddTime(outside.self, execution.self);
  }
  for (const DeviceKernel& kernel : events.kernels) {
    AddTime(time, kernel.duration);
    note_place(kernel.place);
  }
  for (const Job& job : events.jobs) {
    AddTime(time, job.duration);
    for (const Worker& worker : job.workers) AddTime(time, worker.duration);
    census.workers += job.workers.size();
    note_place(job.place);
  }
  for (const ScopeSpan& scope : events.scope_spans) AddTime(time, scope.duration);
  if (!census.first_begin && events.executions.size() > 0)
    census.first_begin = events.executions[0].begin;
  census.total_time = time;
  census.executions += events.executions.size();
  census.kernels += events.kernels.size();
  census.jobs += events.jobs.size();
  census.scope_spans += events.scope_spans.size();
  census.counter_values += events.counter_values.size();
  census.memory_events += events.memory.size();
}

}  // namespace

void Census::Add(const Window& window) { AddEvents(window, *this); }

Census TakeCensus(const Profile& profile) {
  Census census = profile.source_census;
  AddEvents(profile.held, census);
  return census;
}

bool CanSumItsTimes(const Profile& profile) {
  Nanos total = TakeCensus(profile).total_time;
  for (const Run& run : profile.runs) AddTime(total, run.duration);
  return total < kMostTime;
}

}  // namespace opline
