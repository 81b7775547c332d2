#pragma once

#include "profile/profile.h"
#include "replay/hindsight.h"

namespace opline::replay {

// Leaves out the runs that would make a device's times seem shorter than they are, and finds how
// long each of the others was queued behind earlier ones.
void SettleRunsOnDevices(const Hindsight& hindsight, Profile& profile);

}  // namespace opline::replay
