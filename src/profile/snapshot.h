#pragma once

#include <optional>

#include "base/strings.h"
#include "base/time_of_day.h"
#include "profile/profile.h"

// What a recording's properties say of when it was made, and why.
namespace opline {

inline constexpr const char* kSnapshotAtKey = "snapshot_at";
inline constexpr const char* kSlowRunKey = "slow_run_begin_ns";

inline std::optional<Nanos> TimeProperty(const Profile& profile, const char* key) {
  const auto ns = ParseNumber<std::int64_t>(PropertyOf(profile.properties, key));
  return ns && *ns > -kMaxTimeNs && *ns < kMaxTimeNs ? std::optional(Nanos(*ns)) : std::nullopt;
}

// When the run began for which this snapshot was taken.
inline std::optional<Nanos> SlowRunBegin(const Profile& profile) {
  return TimeProperty(profile, kSlowRunKey);
}

// Empty if the profile does not say.
inline std::optional<Nanos> SinceEpoch(const Profile& profile, Nanos time) {
  const std::optional<Nanos> offset = TimeProperty(profile, kEpochOffsetKey);
  return offset && time < Nanos(kMaxTimeNs) && time > Nanos(-kMaxTimeNs)
             ? std::optional(time + *offset)
             : std::nullopt;
}

}  // namespace opline
