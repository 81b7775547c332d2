#pragma once

#include <optional>

#include "profile/profile.h"

namespace opline {

enum class RunUse : std::uint8_t { kNone, kWarmup, kCounted };
using RunUses = SpillVector<RunId, RunUse>;

// `warmup` is how many of each model's first runs in each process to leave out, in place of the
// profile's marks. Where phases take turns, it is that many of each phase.
RunUses ClassifyRuns(const Profile& profile, std::optional<std::size_t> warmup);

}  // namespace opline
