#pragma once

#include "profile/profile.h"
#include "replay/hindsight.h"

namespace opline::replay {

// Leaves out the runs that would make a device's times seem shorter than they are.
void LeaveOutRunsWithoutKernels(const Hindsight& hindsight, Profile& profile);

}  // namespace opline::replay
