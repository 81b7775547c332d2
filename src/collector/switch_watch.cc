#include "collector/switch_watch.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "collector/child.h"
#include "recorder/stock_instruments.h"

namespace opline {
namespace {

// For a thousand switches.
constexpr std::size_t kSwitchBytes = 16 << 10;
// A thread may go on working long after its last event.
constexpr std::size_t kMostWaitingStalls = 1 << 14;

Result<PerfBuffer> WatchSwitches(pid_t thread) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.context_switch = 1;
  return PerfBuffer::Open(attributes, thread, kSwitchBytes);
}

// Some filters, such as systemd's, answer a forbidden call by killing the caller.
bool SurvivesAsking() {
  if (prctl(PR_GET_SECCOMP) == 0) return true;
  const Result<Exit> exit = RunApart([] {
    prctl(PR_SET_DUMPABLE, 0);
    static_cast<void>(WatchSwitches(0));
  });
  return exit && !exit->signal;
}

}  // namespace

const std::optional<std::string>& WhyNoSwitches() {
  // The kernel takes milliseconds to open a first event, so one stays open.
  static const Result<PerfBuffer> own =
      SurvivesAsking() ? WatchSwitches(0) : Error{recorder::WhyNoPerf(EPERM)};
  static const std::optional<std::string> why =
      own ? std::nullopt : std::optional(own.error().what);
  return why;
}

void SwitchWatch::Poll() {
  ReadSwitches();
  const auto owner = static_cast<pid_t>(ring_->header().thread.load(std::memory_order_relaxed));
  if (std::exchange(thread_, owner) == owner) return;
  buffer_ = {};
  preempted_at_ns_.reset();
  // In another PID namespace, its number is not the one that we would know it by.
  if (WhyNoSwitches() ||
      access(fmt::format("/proc/{}/task/{}", process_, owner).c_str(), F_OK) != 0)
    return;
  if (Result<PerfBuffer> buffer = WatchSwitches(owner)) buffer_ = std::move(*buffer);
}

void SwitchWatch::ReadSwitches() {
  buffer_.Read([&](perf_event_header header, const auto& word) {
    const auto time_ns = static_cast<std::int64_t>(word(0));
    // After any other record, such as one for lost ones, it is not known when it left.
    const std::optional<std::int64_t> left_ns = std::exchange(preempted_at_ns_, std::nullopt);
    if (header.type != PERF_RECORD_SWITCH) return;
    if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0) preempted_at_ns_ = time_ns;
    } else if (left_ns && stalls_.size() < kMostWaitingStalls) {
      const std::int64_t length = std::clamp<std::int64_t>(time_ns - *left_ns, 0, UINT32_MAX);
      stalls_.push_back({time_ns - length / 2, static_cast<std::uint32_t>(length),
                         format::Tag(format::EventKind::kStall)});
    }
  });
}

void SwitchWatch::InsertStalls(std::vector<format::Event>& events) {
  Poll();
  if (stalls_.empty()) return;
  std::vector<format::Event> merged;
  merged.reserve(events.size() + stalls_.size());
  for (const format::Event& event : events) {
    const bool has_time = event.kind() != format::EventKind::kArgument;
    for (; has_time && !stalls_.empty() && stalls_.front().time_ns < event.time_ns;
         stalls_.pop_front()) {
      format::Event& stall = merged.emplace_back(stalls_.front());
      stall.time_ns = std::max(stall.time_ns, latest_ns_);
    }
    if (has_time) latest_ns_ = event.time_ns;
    merged.push_back(event);
  }
  events = std::move(merged);
}

}  // namespace opline
