#pragma once

#include "analysis/rows.h"

namespace opline {

// For every grouping of steps and kernels, which is all but that by thread.
std::unique_ptr<RowBuilder> MakeStepRowBuilder(const Profile& profile, const Census& census,
                                               const Selection& selection,
                                               const CounterTable& counters,
                                               const RowOptions& options);

}  // namespace opline
