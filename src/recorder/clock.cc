#include "recorder/clock.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "base/byte_stream.h"
#include "base/strings.h"

namespace opline::recorder {
namespace {

bool CounterIsReliable() {
#if defined(__x86_64__)
  constexpr unsigned kPowerManagementLeaf = 0x80000007;
  constexpr unsigned kInvariantTsc = 1U << 8;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid(kPowerManagementLeaf, &eax, &ebx, &ecx, &edx);
  // Linux compares the counter across cores, and takes it off this list when they disagree.
  auto sources =
      ByteStream::Open("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return (edx & kInvariantTsc) != 0 && (!sources || Contains(sources->Peek(1), "tsc "));
#elif defined(__aarch64__)
  return true;  // The architecture requires one system-wide counter.
#else
  return false;
#endif
}

}  // namespace

ClockKind ChooseClock() {
  const char* choice = std::getenv("OPLINE_CLOCK");
  const bool declined = choice != nullptr && std::string_view(choice) == "monotonic";
  return !declined && CounterIsReliable() ? ClockKind::kCpuCounter : ClockKind::kMonotonic;
}

const char* ClockName(ClockKind kind) {
  return kind == ClockKind::kCpuCounter ? "CPU counter" : "monotonic clock";
}

TickConverter::TickConverter() : from_(ReadBoth()), to_(from_) {}

void TickConverter::Advance() {
  // Over a shorter piece the jitter of the readings would tilt the line.
  constexpr std::int64_t kShortestPieceNs = 1'000'000;
  Reading now = ReadBoth();
  while (ns_per_tick_ == 0 && now.ns - to_.ns < kShortestPieceNs) now = ReadBoth();
  if (now.ns - to_.ns < kShortestPieceNs) return;
  from_ = std::exchange(to_, now);
  ns_per_tick_ = static_cast<double>(to_.ns - from_.ns) /
                 static_cast<double>(std::max<std::uint64_t>(to_.ticks - from_.ticks, 1));
}

TickConverter::Reading TickConverter::ReadBoth() {
  // The tightest of a few brackets is the one that no interrupt fell into.
  Reading best{};
  std::uint64_t narrowest = std::numeric_limits<std::uint64_t>::max();
  for (int attempt = 0; attempt < 5; ++attempt) {
    const std::uint64_t before = ReadClock(ClockKind::kCpuCounter);
    const std::int64_t ns = MonotonicNow().count();
    const std::uint64_t width = ReadClock(ClockKind::kCpuCounter) - before;
    if (width < narrowest) {
      narrowest = width;
      best = {before + width / 2, ns};
    }
  }
  return best;
}

}  // namespace opline::recorder
