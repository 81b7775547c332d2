#pragma once

#include <vector>

#include "analysis/preemption/estimator.h"
#include "analysis/rows.h"

namespace opline {

void AddTypicalTimes(const Selection& selection, const Losses& losses, std::vector<Row>& rows);

// For rows of kernels. A kernel on the CPU is taken to have lost the same share as its step.
void AddTypicalTimesOfKernels(const Selection& selection, const Losses& losses,
                              const std::vector<Row>& by_layer, std::vector<Row>& kernels);

// A thread's losses are not known apart from the others', so its row has a typical time only if
// little was lost.
void AddTypicalTimesOfThreads(const Selection& selection, bool is_disturbed,
                              std::vector<Row>& rows);

}  // namespace opline
