#include "analysis/first_runs.h"

namespace opline {

FirstRuns::FirstRuns(const Selections& selections) {
  for (const Selection& selection : selections.list) {
    if (const auto first = selection.summary.first_run) runs_[*first] = {};
  }
}

void FirstRuns::Add(const Window& window) {
  RunId last = kNoRun;
  FirstRun* run = nullptr;
  for (const Execution& execution : window.executions) {
    if (std::exchange(last, execution.run) != execution.run) run = runs_.Find(execution.run);
    if (run == nullptr) continue;
    run->self[execution.step] += execution.self - Nanos(execution.preempted_ns);
    ++run->executions;
  }
}

const FirstRun* FirstRuns::Of(const Selection& selection) const {
  const std::optional<RunId> first = selection.summary.first_run;
  return first ? runs_.Find(*first) : nullptr;
}

}  // namespace opline
