#pragma once

#include "analysis/diff/tuning.h"
#include "driver/trial.h"

// The other runtimes that `tune` tries.
namespace opline {

// Those that are installed and take the file, each with the model's own inputs and in the file's
// own precision.
std::vector<PreparedModel> PrepareRivals(ModelSetup setup, const PreparedModel& own);

// From a short trial of both with their layers timed. Empty if that fails.
std::vector<Rival::Layer> FindDecidingLayers(PreparedModel& own, PreparedModel& rival,
                                             bool is_faster, const OnProgress& on_progress);

}  // namespace opline
