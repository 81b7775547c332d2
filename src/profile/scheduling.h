#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/thread_meter.h"

namespace opline {

// How a run fared with the kernel's scheduler. Times are of the threads that recorded its steps.
struct Scheduling {
  // Of its process, on average while it lasted. Each is a number of processors.
  struct Load {
    float others_running = 0;  // Threads that record nothing, such as a pool's workers.
    float others_waiting = 0;
    float throttled = 0;  // By a control group's quota.
  };

  // They come from files, and must not overflow.
  static void AddTime(Nanos& sum, Nanos more) {
    sum = std::min(sum + std::clamp(more, Nanos(0), kLongestDuration), kLongestDuration);
  }
  void Add(const OffProcessor& off) {
    AddTime(metered, off.preempted);
    AddTime(asleep, off.asleep);
    stalls += off.stalls;
    page_faults += off.page_faults;
  }

  // Each way of measuring misses some stalls that the other sees.
  Nanos preempted() const { return std::max(metered, placed); }

  Nanos metered{};  // Preempted, by the threads' own accounts.
  Nanos placed{};   // Preempted at known times, and so in known steps.
  Nanos asleep{};
  std::uint32_t stalls = 0;
  std::uint32_t page_faults = 0;  // 0 in recordings from before they were counted, too.
  bool is_known = false;
  std::optional<Load> load;
};

}  // namespace opline
