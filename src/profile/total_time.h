#pragma once

#include "profile/profile.h"

namespace opline {

// Whether all its durations together stay under kMaxTimeNs, so that no sum of them can overflow.
bool CanSumItsTimes(const Profile& profile);

}  // namespace opline
