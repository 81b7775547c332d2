#pragma once

#include <optional>

#include "profile/profile.h"

namespace opline {

enum class RunUse : std::uint8_t { kNone, kWarmup, kCounted };

// `warmup` is how many of each model's first runs to leave out, in place of the profile's marks.
IdVector<RunId, RunUse> ClassifyRuns(const Profile& profile, std::optional<std::size_t> warmup);

}  // namespace opline
