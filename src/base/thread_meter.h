#pragma once

#include <cstdint>
#include <optional>

#include "base/units.h"

namespace opline {

// Time in which a thread did not run.
struct OffProcessor {
  Nanos preempted{};  // It was ready, but had no processor.
  Nanos asleep{};
  std::uint32_t stalls = 0;  // How often it had to wait for a processor.
  std::uint32_t page_faults = 0;
};

// What the kernel has counted of one thread, since it began.
struct SchedulerTotals {
  // `path` is that of a thread's schedstat file. It throws nothing, and is no cancellation point.
  static std::optional<SchedulerTotals> Read(const char* path);

  Nanos ran{};
  Nanos waited{};  // For a processor.
};

// Tells one thread how long it was off its processor. Call it where each run begins and ends. It
// makes a system call at most every half millisecond, so it misses stalls shorter than that among
// runs that are shorter too. It has no destructor and starts as zeros, for thread-local storage.
class ThreadMeter {
 public:
  // Since the last call. Nothing, unless the thread `was_in_run` meanwhile.
  OffProcessor Read(bool was_in_run) {
    if (state_ == State::kBroken) return {};
    const Nanos now = MonotonicNow();
    if (now - looked_at_ >= kLookEvery) return Look(now, was_in_run);
    called_at_ = now;
    return {};
  }
  // After the first reading: whether the kernel keeps such accounts. Some sandboxes do not.
  bool works() const { return state_ == State::kWorking; }

 private:
  enum class State : std::uint8_t { kNew, kWorking, kBroken };
  static constexpr Nanos kLookEvery = std::chrono::microseconds(500);

  OffProcessor Look(Nanos now, bool was_in_run);
  std::optional<Nanos> WaitedSinceLastLook();

  State state_ = State::kNew;
  Nanos called_at_{};
  Nanos looked_at_{};
  Nanos clocked_at_{};
  Nanos off_{};  // The monotonic clock less the thread's own.
  long preemptions_ = 0;
  long sleeps_ = 0;
  long faults_ = 0;
  int wary_looks_ = 0;  // For so many more, it reads schedstat.
  bool knows_waited_ = false;
  Nanos waited_{};
};

}  // namespace opline
