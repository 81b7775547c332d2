#pragma once

#include "analysis/selection.h"

namespace opline {

// The steps of a model's very first run, whether or not that counts.
struct FirstRun {
  IdMap<StepId, Nanos> self;
  std::uint64_t executions = 0;
};

class FirstRuns {
 public:
  explicit FirstRuns(const Selections& selections);

  void Add(const Window& window);
  // Null if its model has no run.
  const FirstRun* Of(const Selection& selection) const;

 private:
  IdMap<RunId, FirstRun> runs_;
};

}  // namespace opline
