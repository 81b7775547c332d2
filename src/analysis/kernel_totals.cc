#include "analysis/kernel_totals.h"

#include <algorithm>

namespace opline {

void LaunchTotals::Add(const DeviceKernel& kernel) {
  const auto add = [&](std::optional<Nanos>& sum, std::optional<Nanos> time) {
    sum = calls.empty() ? time : (sum && time ? std::optional(*sum + *time) : std::nullopt);
  };
  add(since_queued, kernel.since_queued);
  add(since_submitted, kernel.since_submitted);
  bytes += kernel.bytes;
  ++calls[{kernel.size, kernel.queue}];
}

Nanos JobTotals::Add(const Job& job) {
  ++count;
  known_ = known_ && !job.workers.empty();
  std::map<std::uint32_t, Nanos> by_thread;
  for (const Worker& worker : job.workers) by_thread[worker.thread] += worker.busy;
  Nanos sum{};
  Nanos longest{};
  for (const auto& [thread, time] : by_thread) {
    busy_by_thread[thread] += time;
    sum += time;
    longest = std::max(longest, time);
  }
  const auto threads = std::max<std::size_t>({job.threads, by_thread.size(), 1});
  shared_ = shared_ || threads > 1;
  busy_ += sum;
  longest_ns_ += static_cast<double>(longest.count());
  mean_ns_ += static_cast<double>(sum.count()) / static_cast<double>(threads);
  return sum;
}

std::optional<Nanos> JobTotals::busy() const {
  return !busy_by_thread.empty() && known_ ? std::optional(busy_) : std::nullopt;
}

std::optional<double> JobTotals::imbalance() const {
  return known_ && shared_ && mean_ns_ > 0 ? std::optional(longest_ns_ / mean_ns_) : std::nullopt;
}

Shape Extents(const std::array<std::uint64_t, 3>& size) {
  return {size.begin(), std::find(size.begin(), size.end(), 0U)};
}

}  // namespace opline
