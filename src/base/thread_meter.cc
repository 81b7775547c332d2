#include "base/thread_meter.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <ctime>
#include <utility>

namespace opline {
namespace {

constexpr const char* kOwnSchedstat = "/proc/thread-self/schedstat";
// Without a context switch, only a hypervisor can have taken the processor.
constexpr Nanos kClockEvery = std::chrono::milliseconds(20);
constexpr int kWaryLooks = 64;

Nanos ThreadTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

}  // namespace

std::optional<SchedulerTotals> SchedulerTotals::Read(const char* path) {
  const int earlier_errno = errno;
  std::array<char, 96> text{};
  long size = 0;
  if (const long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC); fd >= 0) {
    size = std::max(syscall(SYS_read, fd, text.data(), text.size()), 0L);
    syscall(SYS_close, fd);
  }
  errno = earlier_errno;
  const char *next = text.data(), *end = next + size;
  std::array<std::int64_t, 3> numbers{};
  for (std::int64_t& number : numbers)
    next = std::min(std::from_chars(next, end, number).ptr + 1, end);
  // The third counts its turns on a processor. A kernel that keeps no accounts gives zeros.
  if (numbers[2] == 0) return std::nullopt;
  return SchedulerTotals{Nanos(numbers[0]), Nanos(numbers[1])};
}

// Only schedstat tells waiting for a processor from sleep, but it takes microseconds to read. So it
// is read only while runs are losing far more than that.
std::optional<Nanos> ThreadMeter::WaitedSinceLastLook() {
  const bool knew = std::exchange(knows_waited_, false);
  if (wary_looks_ == 0) return std::nullopt;
  --wary_looks_;
  const std::optional<SchedulerTotals> totals = SchedulerTotals::Read(kOwnSchedstat);
  if (!totals) return std::nullopt;
  knows_waited_ = true;
  const Nanos more = totals->waited - std::exchange(waited_, totals->waited);
  return knew ? std::optional(more) : std::nullopt;
}

OffProcessor ThreadMeter::Look(Nanos now, bool was_in_run) {
  const bool is_first = state_ == State::kNew;
  if (is_first) wary_looks_ = kWaryLooks;
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const long preemptions = usage.ru_nivcsw - std::exchange(preemptions_, usage.ru_nivcsw);
  const long sleeps = usage.ru_nvcsw - std::exchange(sleeps_, usage.ru_nvcsw);
  const long all_faults = usage.ru_minflt + usage.ru_majflt;
  const long new_faults = all_faults - std::exchange(faults_, all_faults);
  const auto faults = static_cast<std::uint32_t>(was_in_run && !is_first ? new_faults : 0);
  const bool has_switched = preemptions + sleeps > 0;
  const Nanos since = std::exchange(called_at_, now);
  // So much of the time off may lie before the last call.
  const Nanos earlier = since - (has_switched ? looked_at_ : clocked_at_);
  looked_at_ = now;
  // Reading a thread's clock can end its time slice, so that is done as seldom as possible.
  if (!is_first && !has_switched && now - clocked_at_ < kClockEvery) return {.page_faults = faults};

  const Nanos ran = ThreadTime();
  called_at_ = looked_at_ = clocked_at_ = MonotonicNow();
  Nanos off = clocked_at_ - ran - std::exchange(off_, clocked_at_ - ran);
  const bool counts = was_in_run && !is_first && off > earlier;
  if (counts && off > kLookEvery) wary_looks_ = kWaryLooks;
  const std::optional<Nanos> waited = WaitedSinceLastLook();
  if (is_first) state_ = knows_waited_ ? State::kWorking : State::kBroken;
  if (!counts) return {.page_faults = faults};
  off = std::min(off, clocked_at_ - since);
  const Nanos preempted = sleeps == 0 ? off : std::min(waited.value_or(Nanos(0)), off);
  return {preempted, off - preempted, static_cast<std::uint32_t>(preemptions), faults};
}

}  // namespace opline
