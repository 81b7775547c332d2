#pragma once

#include <chrono>
#include <cstdint>

namespace opline {

using Nanos = std::chrono::nanoseconds;

// Times are refused from here on (146 years), so that the sum of two cannot overflow.
inline constexpr std::int64_t kMaxTimeNs = std::int64_t{1} << 62;
// A begin and an end that are further apart do not belong together.
inline constexpr Nanos kLongestDuration = std::chrono::hours(24 * 366);

// CLOCK_MONOTONIC: the time base of every recording.
inline Nanos MonotonicNow() { return std::chrono::steady_clock::now().time_since_epoch(); }

}  // namespace opline
