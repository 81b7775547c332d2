#include "collector/switch_watch.h"

#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "collector/child.h"
#include "recorder/stock_instruments.h"

namespace opline {
namespace {

// For a thousand switches. Without privilege, all such buffers together may be only a few
// megabytes.
constexpr std::size_t kSwitchBytes = 16 << 10;
// A thread may go on working long after its last event.
constexpr std::size_t kMostWaitingStalls = 1 << 14;

// The mapping keeps the event alive, so it needs no descriptor.
Result<Mapping> WatchSwitches(pid_t thread) {
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.sample_id_all = 1;
  attributes.context_switch = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  const UniqueFd event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return Error{recorder::WhyNoPerf(errno)};
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t bytes = page + std::max(page, kSwitchBytes);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (data == MAP_FAILED) return Error{"cannot map a buffer for perf events: " + ErrnoText(errno)};
  return Mapping(data, bytes);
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
  static const Result<Mapping> own =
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
  if (Result<Mapping> buffer = WatchSwitches(owner)) buffer_ = std::move(*buffer);
}

void SwitchWatch::ReadSwitches() {
  if (buffer_.data() == nullptr) return;
  auto& page = *static_cast<perf_event_mmap_page*>(buffer_.data());
  // Records are made of such words, so none is split where the buffer wraps.
  const auto read_word = [&](std::uint64_t position, auto& word) {
    static_assert(sizeof(word) == sizeof(std::uint64_t));
    std::memcpy(&word, &buffer_.bytes()[page.data_offset + position % page.data_size],
                sizeof(word));
  };
  const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
  perf_event_header header{};
  for (std::uint64_t next = page.data_tail; next < head; next += header.size) {
    std::int64_t time_ns = 0;
    read_word(next, header);
    read_word(next + sizeof(header), time_ns);
    // After any other record, such as one for lost ones, it is not known when it left.
    const std::optional<std::int64_t> left_ns = std::exchange(preempted_at_ns_, std::nullopt);
    if (header.type != PERF_RECORD_SWITCH) continue;
    if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0) preempted_at_ns_ = time_ns;
    } else if (left_ns && stalls_.size() < kMostWaitingStalls) {
      const std::int64_t length = std::clamp<std::int64_t>(time_ns - *left_ns, 0, UINT32_MAX);
      stalls_.push_back({time_ns - length / 2, static_cast<std::uint32_t>(length),
                         format::Tag(format::EventKind::kStall)});
    }
  }
  std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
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
