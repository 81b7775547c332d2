#pragma once

#include <functional>

#include "profile/profile.h"

namespace opline {

// In order of their beginning, and otherwise of their ids.
void ForEachRunByTime(const Profile& profile, const std::function<void(RunId, const Run&)>& visit);

}  // namespace opline
