#pragma once

#include <deque>
#include <vector>

#include "base/column.h"
#include "profile/window.h"

namespace opline {

// A list of executions, in 28 bytes each.
struct ExecutionColumns {
  void push_back(const Execution& execution) {
    begin.push_back(execution.begin);
    duration.push_back(execution.duration);
    self.push_back(execution.self);
    step.push_back(execution.step);
    run.push_back(execution.run);
    thread.push_back(execution.thread);
  }
  Execution operator[](std::size_t i) const {
    return {begin[i], duration[i], self[i], step[i], run[i], thread[i]};
  }
  std::size_t size() const { return step.size(); }

  Column<Nanos> begin;
  DurationColumn duration;
  DurationColumn self;
  Column<StepId> step;
  Column<RunId> run;
  Column<std::uint32_t> thread;
};

// The events of a source that is in no order of time, and so is read whole: another tool's file.
struct HeldEvents {
  ExecutionColumns executions;
  std::deque<DeviceKernel> kernels;
  std::deque<Job> jobs;
  std::deque<ScopeSpan> scope_spans;
  std::deque<CounterValue> counter_values;
  std::vector<MemoryEvent> memory;  // In order of time.
};

}  // namespace opline
