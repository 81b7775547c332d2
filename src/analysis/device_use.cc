#include "analysis/device_use.h"

#include <algorithm>

#include "profile/coverage.h"

namespace opline {
namespace {

// From a launch until an idle device begins it. Any longer, and it was behind other work.
constexpr Nanos kLaunchLatency = std::chrono::microseconds(50);

}  // namespace

// A recording without runs may be of any length.
bool DeviceWatcher::HasRoomIn(const RunEvents& events) {
  constexpr std::size_t kMostInRun = 500'000;
  is_known_ = is_known_ && events.work.size() + events.waits.size() < kMostInRun;
  return is_known_;
}

void DeviceWatcher::AddExecutions(std::span<const Execution> executions, std::uint32_t run) {
  for (const Execution& execution : executions) {
    first_ = std::min(first_, execution.begin), last_ = std::max(last_, execution.end());
    const Step& step = profile_.steps[execution.step];
    if (!step.waits || !HasRoomIn(open_[run])) continue;
    open_[run].waits.push_back(
        {execution.end(), step.stand_in ? step.parent.value_or(execution.step) : execution.step});
  }
}

void DeviceWatcher::AddKernel(const DeviceKernel& kernel, std::uint32_t run) {
  devices_.insert(kernel.device);
  is_known_ = is_known_ && kernel.begin && !profile_.is_laid_out;
  knows_launches_ = knows_launches_ || kernel.since_queued;
  if (!kernel.begin || !HasRoomIn(open_[run])) return;
  open_[run].work.push_back({*kernel.begin, *kernel.begin + kernel.duration,
                             *kernel.begin - kernel.since_queued.value_or(Nanos(0)),
                             kernel.place.step, kernel.bytes > 0});
}

void DeviceWatcher::AddCounterValue(const CounterValue& value, std::uint32_t run) {
  const bool is_sound =
      value.value >= 0 && value.value < static_cast<double>(kLongestDuration.count());
  if (!profile_.counters[value.counter].times_transfers || !value.time || !is_sound ||
      !HasRoomIn(open_[run]))
    return;
  const Nanos end = *value.time + Nanos(static_cast<std::int64_t>(value.value));
  open_[run].work.push_back({*value.time, end, *value.time, value.place.step, true});
}

void DeviceWatcher::FinishRun(RunId /*id*/, std::uint32_t run) {
  open_.Finish(run, [&](std::uint32_t finished, RunEvents& events) { AddRun(finished, events); });
}

// `wait` is the last one since the launch before, or null.
void DeviceWatcher::AddGap(Nanos begin, Nanos end, Nanos launched, const Wait* wait) {
  if (end <= begin) return;
  const Nanos hosts =
      launched > begin ? std::min(end, launched + kLaunchLatency) - begin : Nanos(0);
  use_.queued += end - begin - hosts;
  (wait != nullptr ? use_.synchronizing : use_.launching) += hosts;
  if (wait != nullptr) use_.by_synchronizing_step[wait->step] += hosts;
}

// A transfer counts only for the time in which no kernel runs beside it.
void DeviceWatcher::AddBusyTime(const std::vector<Work>& work) {
  Coverage kernels;
  for (const Work& one : work) {
    if (!one.is_transfer) kernels.Add(one.begin, one.end);
  }
  use_.computing += kernels.Total();
  Nanos counted_until = Nanos::min();
  for (const Work& one : work) {
    if (!one.is_transfer || one.end <= counted_until) continue;
    const Nanos begin = std::max(one.begin, std::exchange(counted_until, one.end));
    const Nanos alone = one.end - begin - kernels.Within(begin, one.end);
    use_.copying += alone;
    if (one.step) use_.by_copying_step[*one.step] += alone;
  }
}

void DeviceWatcher::AddRun(std::uint32_t run, RunEvents& events) {
  if (events.work.empty() || !is_known_) return;
  std::ranges::sort(events.work, {},
                    [](const Work& one) { return std::pair(one.begin, one.launched); });
  std::ranges::sort(events.waits, {}, &Wait::end);
  AddBusyTime(events.work);
  Nanos begin = first_, end = last_;
  if (selection_.has_runs) {
    const Run& bounds = profile_.runs[selection_.runs[run]];
    begin =
        bounds.device ? bounds.begin + bounds.device->backlog : std::max(bounds.begin, busy_until_);
    end = bounds.end();
  }
  Nanos reached = std::min(begin, events.work.front().begin);
  auto next_wait = events.waits.begin();
  for (const Work& one : events.work) {
    const Wait* wait = nullptr;
    while (next_wait != events.waits.end() && next_wait->end <= one.launched) wait = &*next_wait++;
    AddGap(reached, one.begin, one.launched, wait);
    reached = std::max(reached, one.end);
  }
  if (end > reached) use_.finished += end - reached;
  busy_until_ = std::max(busy_until_, reached);
}

std::optional<DeviceUse> DeviceWatcher::Finish() {
  open_.FinishAll([&](std::uint32_t run, RunEvents& events) { AddRun(run, events); });
  return is_known_ && knows_launches_ ? std::optional(std::move(use_)) : std::nullopt;
}

}  // namespace opline
