#pragma once

#include <array>

#include "analysis/diff/parts.h"
#include "driver/trial.h"

namespace opline {

// Runs two model files in turn, on equal inputs as far as both take them. With a gate it refuses
// inputs whose sizes differ, unless the user made them so.
Result<Compared> CompareModels(std::array<ModelSetup, 2> setups, TrialOptions options,
                               bool anonymizes, const DriverContext& context,
                               const OnProgress& on_progress);

}  // namespace opline
