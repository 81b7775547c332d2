#pragma once

#include "base/result.h"
#include "profile/profile.h"

namespace opline::link {

// Ties each step to its layers, puts the main one first, and lists the layers that are in no step.
// It fails if a model's executed graph is plainly not made from its original one.
// The layers get the shapes of the runs that count, which `warmup` decides as for ClassifyRuns.
Status LinkSteps(Profile& profile, std::optional<std::size_t> warmup = std::nullopt);

}  // namespace opline::link
