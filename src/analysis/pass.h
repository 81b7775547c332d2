#pragma once

#include <span>
#include <vector>

#include "analysis/selection.h"

namespace opline {

// Takes in the events that count for a selection. `run` is a position among its runs, or 0 if it
// has none. Within a window, the kinds of event come one after another.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual void AddExecutions(std::span<const Execution> /*executions*/, std::uint32_t /*run*/) {}
  virtual void AddKernel(const DeviceKernel& /*kernel*/, std::uint32_t /*run*/) {}
  virtual void AddJob(const Job& /*job*/, std::uint32_t /*run*/) {}
  // Of a run alone, as a scope belongs to no model. Here `run` may be that of a warm-up.
  virtual void AddScopeSpan(const ScopeSpan& /*span*/, std::uint32_t /*run*/) {}
  virtual void AddCounterValue(const CounterValue& /*value*/, std::uint32_t /*run*/) {}
  virtual void AddMemoryEvent(const MemoryEvent& /*event*/, std::uint32_t /*run*/) {}
  // Nothing more of the run will come. It is not called for every run.
  virtual void FinishRun(RunId /*id*/, std::uint32_t /*run*/) {}
  // After a window that had something for it.
  virtual void EndWindow(const Window& /*window*/) {}
};

// One reading of a profile's events, for any number of selections.
class Pass {
 public:
  Pass(const Profile& profile, const Selections& selections)
      : profile_(profile), selections_(selections), audiences_(selections.list.size()) {}

  void Feed(const Selection& selection, Accumulator& accumulator) {
    audiences_[selection.index].accumulators.push_back(&accumulator);
  }
  // It is shown each window whole, after the accumulators.
  void Watch(OnWindow watcher) { watchers_.push_back(std::move(watcher)); }
  Status Run();

 private:
  struct Audience {
    std::vector<Accumulator*> accumulators;
    bool is_in_window = false;
  };

  void Deal(const Window& window);
  void Give(Selections::Slot slot, const auto& give);

  const Profile& profile_;
  const Selections& selections_;
  std::vector<Audience> audiences_;
  std::vector<Audience*> in_window_;
  std::vector<OnWindow> watchers_;
};

}  // namespace opline
