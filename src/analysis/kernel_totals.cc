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
  Nanos sum{};
  Nanos longest{};
  std::size_t at_work = 0;
  for (const Worker& worker : job.workers) {
    Thread& thread = threads_[worker.thread];
    if (std::exchange(thread.last_job, count) != count) {
      thread.in_last_job = {};
      ++at_work;
    }
    thread.busy += worker.busy;
    sum += worker.busy;
    longest = std::max(longest, thread.in_last_job += worker.busy);
  }
  const auto threads = std::max<std::size_t>({job.threads, at_work, 1});
  shared_ = shared_ || threads > 1;
  busy_ += sum;
  longest_ns_ += static_cast<double>(longest.count());
  mean_ns_ += static_cast<double>(sum.count()) / static_cast<double>(threads);
  return sum;
}

std::optional<Nanos> JobTotals::busy() const {
  return !threads_.empty() && known_ ? std::optional(busy_) : std::nullopt;
}

std::map<std::uint32_t, Nanos> JobTotals::BusyByThread() const {
  std::map<std::uint32_t, Nanos> busy;
  for (const auto& [id, thread] : threads_) busy[id] = thread.busy;
  return busy;
}

std::optional<double> JobTotals::imbalance() const {
  return known_ && shared_ && mean_ns_ > 0 ? std::optional(longest_ns_ / mean_ns_) : std::nullopt;
}

Shape Extents(const std::array<std::uint64_t, 3>& size) {
  return {size.begin(), std::find(size.begin(), size.end(), 0U)};
}

}  // namespace opline
