#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/units.h"
#include "profile/profile.h"

namespace opline::trace_events {

// Knows where a trace's times lie, and so which cannot be true. A device's driver that has no stamp
// gives zero, and the event then begins in 1970, or lasts from then until now.
class TraceClock {
 public:
  // A stamp of zero is missing if the trace's others come at least `gap` later.
  explicit TraceClock(Nanos gap = std::chrono::hours(24)) : gap_(gap) {}

  // Show it every beginning before asking.
  void See(Nanos begin) {
    if (begin <= Nanos(0)) return;
    earliest_ = std::min(earliest_, begin);
    if (sample_.size() < kSampleSize) sample_.push_back(begin);
  }
  // Counts those that it turns down.
  bool Admit(Nanos begin, Nanos end);
  void NoteIn(Profile& profile) const;

 private:
  static constexpr std::size_t kSampleSize = 1001;

  Nanos gap_;
  Nanos earliest_ = Nanos::max();
  std::vector<Nanos> sample_;
  std::optional<Nanos> median_;
  std::size_t impossible_ = 0;
};

}  // namespace opline::trace_events
