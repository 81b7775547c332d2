#pragma once

#include <optional>

#include "analysis/statistics.h"
#include "profile/profile.h"

namespace opline {

struct Overhead {
  double ratio = 1;                  // Profiled over unprofiled latency.
  std::optional<Interval> interval;  // 95%. It needs enough runs in pairs.
  double profiled_ns = 0;            // Medians, by the runner's own clock.
  double unprofiled_ns = 0;
  std::size_t samples = 0;
  bool interleaved = false;
};

std::optional<Overhead> MeasureOverhead(const LatencySamples& samples);

}  // namespace opline
