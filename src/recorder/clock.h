#pragma once

#include <opline/opline.h>

#include <algorithm>
#include <cstdint>

#include "base/units.h"

namespace opline::recorder {

// Each architecture's counter has its own number, since a collector can convert only its own.
#if defined(__aarch64__)
enum class ClockKind : std::uint32_t { kMonotonic = 0, kCpuCounter = 2 };
#else
enum class ClockKind : std::uint32_t { kMonotonic = 0, kCpuCounter = 1 };
#endif

// The CPU's counter if it is steady and equal on all cores, unless OPLINE_CLOCK=monotonic.
ClockKind ChooseClock();
const char* ClockName(ClockKind kind);

inline std::uint64_t ReadClock(ClockKind kind) {
  if (kind == ClockKind::kCpuCounter) return opline_internal_ticks();
  return static_cast<std::uint64_t>(MonotonicNow().count());
}

// Turns counter ticks into monotonic time along a line through paired readings of both clocks.
// Each new piece of the line starts where the last one ended, so no nominal frequency is needed.
class TickConverter {
 public:
  TickConverter();
  // Extends the line to the present. Call it before converting ticks read since the last call.
  void Advance();
  std::int64_t ToNanos(std::uint64_t ticks) const {
    // The ticks come from memory that the recorded program can overwrite.
    constexpr double kFarthestNs = 1e18;
    const auto elapsed = static_cast<double>(static_cast<std::int64_t>(ticks - from_.ticks));
    return from_.ns +
           static_cast<std::int64_t>(std::clamp(elapsed * ns_per_tick_, -kFarthestNs, kFarthestNs));
  }

 private:
  struct Reading {
    std::uint64_t ticks;
    std::int64_t ns;
  };
  static Reading ReadBoth();

  Reading from_;
  Reading to_;
  double ns_per_tick_ = 0;
};

}  // namespace opline::recorder
