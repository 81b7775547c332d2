#include "recorder/stock_instruments.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <ctime>

#include "base/strings.h"

namespace opline::recorder {
namespace {

// Around the whole recording an instrument measures the process, and otherwise the calling thread.
bool IsWhole(std::uint32_t around) { return around == OPLINE_AROUND_RECORDING; }

std::uint64_t WallTime(std::uint32_t /*around*/) { return MonotonicNow().count(); }

std::uint64_t CpuTime(std::uint32_t around) {
  timespec time{};
  clock_gettime(IsWhole(around) ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

rusage Usage(std::uint32_t around) {
  rusage usage{};
  getrusage(IsWhole(around) ? RUSAGE_SELF : RUSAGE_THREAD, &usage);
  return usage;
}

std::uint64_t PageFaults(std::uint32_t around) {
  const rusage usage = Usage(around);
  return usage.ru_minflt + usage.ru_majflt;
}

// Not from perf_event_open, which reads 0 without an error unless it may watch the kernel.
std::uint64_t ContextSwitches(std::uint32_t around) {
  const rusage usage = Usage(around);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

template <std::uint64_t (*kRead)(std::uint32_t)>
Instrument Difference(const char* unit) {
  return {
      {.start = [](void*, std::uint32_t around, std::uint64_t* state) { *state = kRead(around); },
       .stop =
           [](void*, std::uint32_t around, const std::uint64_t* state) {
             return static_cast<double>(kRead(around) - *state);
           }},
      "",
      unit};
}

double ResidentBytes(void* /*user*/, std::uint32_t /*around*/, const std::uint64_t* /*state*/) {
  std::array<char, 128> text{};
  const UniqueFd file(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  if (!file || read(file.get(), text.data(), text.size() - 1) <= 0) return NAN;
  std::string_view fields = text.data();
  fields.remove_prefix(fields.find(' ') + 1);
  const auto pages = ParseNumber<std::uint64_t>(fields.substr(0, fields.find(' ')));
  return pages ? static_cast<double>(*pages) * getpagesize() : NAN;
}

// An instrument's `user` is the event itself: the type above 16 bits of config.
int OpenPerfEvent(std::uintptr_t event, bool with_new_threads) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = static_cast<std::uint32_t>(event >> 16);
  attributes.config = event & 0xFFFF;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.exclude_kernel = 1;  // Which is all that is allowed without privileges.
  attributes.exclude_hv = 1;
  attributes.inherit = with_new_threads ? 1 : 0;
  return static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

struct ThreadCounter {
  std::uintptr_t event;
  int fd;
  bool opened;
};
constinit thread_local std::array<ThreadCounter, 8> g_thread_counters{};

int ThreadPerfEvent(std::uintptr_t event) {
  for (ThreadCounter& counter : g_thread_counters) {
    if (!counter.opened) counter = {event, OpenPerfEvent(event, false), true};
    if (counter.event == event) return counter.fd;
  }
  return -1;
}

// The state is {count, time enabled, time running, descriptor}.
constexpr ssize_t kPerfReadSize = 3 * sizeof(std::uint64_t);

void StartPerf(void* user, std::uint32_t around, std::uint64_t* state) {
  const auto event = reinterpret_cast<std::uintptr_t>(user);
  const int fd = IsWhole(around) ? OpenPerfEvent(event, true) : ThreadPerfEvent(event);
  state[3] = read(fd, state, kPerfReadSize) == kPerfReadSize ? fd : -1;
}

double StopPerf(void* /*user*/, std::uint32_t around, const std::uint64_t* state) {
  const int fd = static_cast<int>(state[3]);
  const UniqueFd closed_now(IsWhole(around) ? fd : -1);
  std::array<std::uint64_t, 3> now{};
  if (read(fd, now.data(), kPerfReadSize) != kPerfReadSize) return NAN;
  return ScaleCount(now[0] - state[0], now[1] - state[1], now[2] - state[2]);
}

struct Stock {
  std::string_view name;
  Instrument (*make)();
};

template <std::uint16_t kConfig>
Instrument Hardware() {
  return PerfInstrument(PERF_TYPE_HARDWARE, kConfig);
}

constexpr std::array kStock = {
    Stock{"rss",
          [] {
            return Instrument{{.absolute = 1, .stop = ResidentBytes}, "", "bytes"};
          }},
    Stock{"page_faults", [] { return Difference<PageFaults>(""); }},
    Stock{"context_switches", [] { return Difference<ContextSwitches>(""); }},
    Stock{"cpu_time", [] { return Difference<CpuTime>("ns"); }},
    Stock{"cache_misses", Hardware<PERF_COUNT_HW_CACHE_MISSES>},
    Stock{"branch_misses", Hardware<PERF_COUNT_HW_BRANCH_MISSES>},
    Stock{"instructions", Hardware<PERF_COUNT_HW_INSTRUCTIONS>},
    Stock{"cycles", Hardware<PERF_COUNT_HW_CPU_CYCLES>},
    // With "all" it is innermost, so that it times none of the others.
    Stock{"wall", [] { return Difference<WallTime>("ns"); }},
};

}  // namespace

std::string WhyNoPerf(int error) {
  if (error == EACCES || error == EPERM || error == ENOSYS) {
    return "perf_event_open is not allowed; set kernel.perf_event_paranoid to 2 or less, or allow "
           "it in the container";
  }
  if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV) {
    return "this processor or virtual machine does not offer that hardware counter";
  }
  return "perf_event_open failed: " + ErrnoText(error);
}

double ScaleCount(std::uint64_t count, std::uint64_t enabled_ns, std::uint64_t running_ns) {
  if (running_ns == 0) return NAN;
  return static_cast<double>(count) * static_cast<double>(enabled_ns) /
         static_cast<double>(running_ns);
}

Instrument PerfInstrument(std::uint32_t type, std::uint16_t config) {
  const std::uintptr_t event = std::uintptr_t{type} << 16 | config;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only carried, never followed.
  void* user = reinterpret_cast<void*>(event);
  Instrument instrument{{.user = user, .start = StartPerf, .stop = StopPerf}};
  if (const UniqueFd trial(OpenPerfEvent(event, false)); !trial)
    instrument.unavailable = WhyNoPerf(errno);
  return instrument;
}

void CloseThreadCounters() {
  for (ThreadCounter& counter : g_thread_counters) {
    if (std::exchange(counter.opened, false) && counter.fd >= 0) close(counter.fd);
  }
}

Result<Instruments> ChooseInstruments(std::string_view list) {
  constexpr std::array<std::string_view, 3> kLevels = {"recording", "run", "step"};
  Instruments chosen;
  for (const std::string_view item : Split(list, ", ")) {
    if (item.empty()) continue;
    const std::string_view name = item.substr(0, item.find(':'));
    const std::string_view level = name == item ? kLevels.back() : item.substr(name.size() + 1);
    const auto around = static_cast<std::uint32_t>(
        std::find(kLevels.begin(), kLevels.end(), level) - kLevels.begin());
    std::vector<std::string_view> names;
    for (const Stock& stock : kStock) names.push_back(stock.name);
    if (around == kLevels.size() ||
        (name != "all" && std::find(names.begin(), names.end(), name) == names.end())) {
      return Error{"there is no instrument '" + std::string(item) + "'",
                   "choose from " + Join(names, ", ") +
                       " or all; add :run or :recording to measure less often"};
    }
    for (const Stock& stock : kStock) {
      const auto same = [&](const Instrument& earlier) { return earlier.name == stock.name; };
      if ((name != "all" && name != stock.name) || std::any_of(chosen.begin(), chosen.end(), same))
        continue;
      chosen.push_back(stock.make());
      chosen.back().name = stock.name;
      chosen.back().calls.around = around;
      chosen.back().is_of_thread = !IsOneOf(stock.name, {"rss", "wall"});
    }
  }
  return chosen;
}

}  // namespace opline::recorder
