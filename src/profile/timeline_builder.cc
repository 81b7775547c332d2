#include "profile/timeline_builder.h"

#include "base/strings.h"

namespace opline {

const RunIndex& TimelineBuilder::Index() {
  return index_ ? *index_ : index_.emplace(built_, false);
}

Lanes::Leftovers TimelineBuilder::Finish() {
  ExecutionColumns& executions = built_.held.executions;
  for (std::size_t i = 0; i < executions.size(); ++i) {
    if (executions.run[i] != kNoRun) continue;
    Execution execution = executions[i];
    Adopt(Index(), ProcessId(), execution);
    executions.run[i] = execution.run;
  }
  Leftovers left = FinishLanes();
  if (left.too_long > 0)
    built_.NoteLoss(Count(left.too_long, "event") + " left out for lasting over a year");
  return left;
}

}  // namespace opline
