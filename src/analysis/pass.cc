#include "analysis/pass.h"

namespace opline {

void Pass::Give(Selections::Slot slot, const auto& give) {
  if (!slot.is_selected) return;
  Audience& audience = audiences_[slot.selection];
  if (!std::exchange(audience.is_in_window, true)) in_window_.push_back(&audience);
  for (Accumulator* accumulator : audience.accumulators) give(*accumulator, slot.run);
}

void Pass::Deal(const Window& window) {
  const auto counted = [&](const Place& place) {
    const Selections::Slot slot = selections_.SlotOf(profile_, place);
    return slot.run == Selections::Slot::kWarmup ? Selections::Slot() : slot;
  };
  const auto deal = [&](const auto& items, auto add) {
    for (const auto& item : items)
      Give(counted(item.place), [&](Accumulator& to, std::uint32_t run) { (to.*add)(item, run); });
  };
  for (auto first = window.executions.begin(); first != window.executions.end();) {
    const auto is_alike = [&](const Execution& next) {
      return next.run == first->run &&
             (next.run != kNoRun ||
              profile_.steps[next.step].model == profile_.steps[first->step].model);
    };
    const auto last = std::find_if_not(first + 1, window.executions.end(), is_alike);
    Give(counted(first->place()), [&](Accumulator& to, std::uint32_t run) {
      to.AddExecutions({first, last}, run);
    });
    first = last;
  }
  deal(window.kernels, &Accumulator::AddKernel);
  deal(window.jobs, &Accumulator::AddJob);
  for (const ScopeSpan& span : window.scope_spans) {
    if (span.run == kNoRun) continue;
    Give(selections_.of_runs[span.run],
         [&](Accumulator& to, std::uint32_t run) { to.AddScopeSpan(span, run); });
  }
  deal(window.counter_values, &Accumulator::AddCounterValue);
  deal(window.memory, &Accumulator::AddMemoryEvent);
  for (const RunId id : window.finished_runs)
    Give(counted({.run = id}), [&](Accumulator& to, std::uint32_t run) { to.FinishRun(id, run); });
  for (Audience* audience : in_window_) {
    audience->is_in_window = false;
    for (Accumulator* accumulator : audience->accumulators) accumulator->EndWindow(window);
  }
  in_window_.clear();
}

Status Pass::Run() {
  return ForEachWindow(profile_, [&](const Window& window) -> Status {
    Deal(window);
    for (const OnWindow& watcher : watchers_) OPLINE_TRY(watcher(window));
    return {};
  });
}

}  // namespace opline
