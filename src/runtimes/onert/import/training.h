#pragma once

#include <vector>

#include "profile/intervals.h"

namespace opline::onert {

// A trace shows both passes of a training step as runs of the same operations. This gives each run
// its phase, and the backward pass steps of its own.
void TellPassesApart(std::vector<TimedInterval>& intervals, Profile& profile);

}  // namespace opline::onert
