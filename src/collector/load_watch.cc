#include "collector/load_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"

namespace opline {
namespace {

constexpr Nanos kLongestPeriod = std::chrono::milliseconds(250);
// So that reading the files of many threads takes under 1% of a processor.
constexpr Nanos kPeriodPerThread = std::chrono::milliseconds(2);

std::map<pid_t, SchedulerTotals> ReadThreads(pid_t process) {
  std::map<pid_t, SchedulerTotals> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", process), error), end;
       !error && entry != end; entry.increment(error)) {
    const auto thread = ParseNumber<pid_t>(entry->path().filename().string());
    const auto totals = SchedulerTotals::Read((entry->path() / "schedstat").c_str());
    if (thread && totals) threads[*thread] = *totals;
  }
  return threads;
}

}  // namespace

LoadWatch::LoadWatch(pid_t process)
    : process_(process),
      limit_(recorder::CpuLimit::Find(fmt::format("/proc/{}/cgroup", process))) {}

std::vector<format::Event> LoadWatch::Read(const std::set<pid_t>& recording_threads) {
  const std::map<pid_t, SchedulerTotals> before = std::exchange(threads_, ReadThreads(process_));
  const Nanos throttled_before = std::exchange(throttled_, limit_ ? limit_->Throttled() : Nanos(0));
  const Nanos since = std::exchange(read_at_, MonotonicNow());
  // Often at first, for the sake of short programs.
  period_ = std::min(period_ * 3 / 2, kLongestPeriod);
  due_ = read_at_ + std::max(period_, kPeriodPerThread * std::ssize(threads_));
  if (before.empty() || threads_.empty()) return {};

  SchedulerTotals others;
  for (const auto& [thread, totals] : threads_) {
    if (recording_threads.contains(thread)) continue;
    const auto known = before.find(thread);
    const SchedulerTotals earlier = known != before.end() ? known->second : SchedulerTotals();
    others.ran += totals.ran - earlier.ran;
    others.waited += totals.waited - earlier.waited;
  }
  std::vector<format::Event> events;
  for (const Nanos amount :
       {read_at_ - since, others.ran, others.waited, throttled_ - throttled_before})
    events.push_back({std::max(amount, Nanos(0)).count(), 0, Tag(format::EventKind::kArgument)});
  events.push_back({since.count(), 0, Tag(format::EventKind::kLoad)});
  return events;
}

}  // namespace opline
