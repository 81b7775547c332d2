#include "kit/hook/xnnpack_clock.h"

#include <cstring>
#include <utility>

namespace opline::hook {
namespace {

constexpr std::int64_t kNanosInMicro = 1000, kNanosInSecond = 1'000'000'000;

constinit thread_local ClockWatcher* g_clock_watcher = nullptr;

[[gnu::noinline]] int ReadWatchedClock(clockid_t clock, timespec* time) {
  ClockWatcher* watcher = g_clock_watcher;
  if (watcher == nullptr || clock != CLOCK_MONOTONIC) return clock_gettime(clock, time);
  return watcher->Read(__builtin_return_address(0), time);
}

std::int64_t ReadMonotonic(timespec* time) {
  clock_gettime(CLOCK_MONOTONIC, time);
  return time->tv_sec * kNanosInSecond + time->tv_nsec;
}

// XNNPACK subtracts seconds and nanoseconds apart, so it rounds up where a second has begun.
std::int64_t AsXnnpackRounds(std::int64_t from_ns, std::int64_t to_ns) {
  return (to_ns / kNanosInSecond - from_ns / kNanosInSecond) * (kNanosInSecond / kNanosInMicro) +
         (to_ns % kNanosInSecond - from_ns % kNanosInSecond) / kNanosInMicro;
}

}  // namespace

bool RedirectXnnpackClock(const Library& library) {
  bool is_redirected = false;
  library.ForEachImport([&](void** slot, const char* name) {
    if (std::strcmp(name, "clock_gettime") == 0)
      is_redirected = library.Write(slot, reinterpret_cast<void*>(ReadWatchedClock));
  });
  return is_redirected;
}

ClockWatcher::ClockWatcher() : outer_(std::exchange(g_clock_watcher, this)) {}
ClockWatcher::~ClockWatcher() { g_clock_watcher = outer_; }

// An operation may be several operators, as a concatenation is, and only their sum is told. Holding
// each reading until a microsecond after the last leaves one way to make the sums. The wait is in
// no operation.
int XnnpackReadings::Read(const void* caller, timespec* time) {
  const std::int64_t earliest = readings_.empty() ? 0 : readings_.back().given_ns + kNanosInMicro;
  Reading& reading = readings_.emplace_back(Reading{caller, ReadMonotonic(time), 0});
  do {
    reading.given_ns = ReadMonotonic(time);
  } while (reading.given_ns < earliest);
  return 0;
}

std::optional<XnnpackReadings::Matched> XnnpackReadings::Match(
    std::span<const opline_id> steps, std::span<const std::uint64_t> microseconds) const {
  if (readings_.empty() || steps.size() != microseconds.size()) return std::nullopt;
  Matched matched;
  for (const Reading& reading : readings_) matched.plan.readings.push_back({reading.caller, 0});
  std::size_t at = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t first = at;
    auto left = static_cast<std::int64_t>(microseconds[i]);
    for (; left > 0 && at + 1 < readings_.size(); ++at)
      left -= AsXnnpackRounds(readings_[at].given_ns, readings_[at + 1].given_ns);
    if (left != 0 || at == first) return std::nullopt;
    matched.plan.readings[first].step = steps[i];
    matched.steps.push_back({steps[i], readings_[first].given_ns, readings_[at].asked_ns});
  }
  if (at + 1 != readings_.size()) return std::nullopt;
  return matched;
}

XnnpackSteps::~XnnpackSteps() {
  if (open_ != 0) opline_step_end(open_);
}

int XnnpackSteps::Read(const void* caller, timespec* time) {
  has_strayed_ = has_strayed_ || rest_.empty() || rest_.front().caller != caller;
  if (has_strayed_) return clock_gettime(CLOCK_MONOTONIC, time);
  const opline_id step = rest_.front().step;
  rest_ = rest_.subspan(1);
  if (records_ && step != 0) {
    std::exchange(open_, step) != 0 ? opline_step_next(step) : opline_step_begin(step);
  } else if (open_ != 0 && rest_.empty()) {
    opline_step_end(std::exchange(open_, 0));
  }
  if (is_read_) return clock_gettime(CLOCK_MONOTONIC, time);
  *time = {};
  return 0;
}

}  // namespace opline::hook
