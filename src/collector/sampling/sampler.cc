#include "collector/sampling/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"

namespace opline::sampling {
namespace {

// For 680 samples.
constexpr std::size_t kSampleBytes = 16 << 10;

// Cycles interrupt closer to the instruction, but most virtual machines do not count them.
Result<PerfBuffer> SampleThread(pid_t thread, std::uint32_t hertz) {
  perf_event_attr attributes{};
  attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
  attributes.freq = 1;
  attributes.sample_freq = hertz;
  attributes.type = PERF_TYPE_HARDWARE;
  attributes.config = PERF_COUNT_HW_CPU_CYCLES;
  if (Result<PerfBuffer> by_cycles = PerfBuffer::Open(attributes, thread, kSampleBytes))
    return by_cycles;
  attributes.freq = 0;
  attributes.sample_period = 1'000'000'000 / hertz;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CPU_CLOCK;
  return PerfBuffer::Open(attributes, thread, kSampleBytes);
}

}  // namespace

void Sampler::FindThreads() {
  namespace fs = std::filesystem;
  std::map<pid_t, PerfBuffer> alive;
  std::error_code error;
  for (fs::directory_iterator task(fmt::format("/proc/{}/task", process_), error);
       !error && task != fs::directory_iterator(); task.increment(error)) {
    const pid_t thread = ParseNumber<pid_t>(task->path().filename().string()).value_or(process_);
    if (auto known = threads_.extract(thread)) {
      alive.insert(std::move(known));
      continue;
    }
    Result<PerfBuffer> buffer = SampleThread(thread, hertz_);
    alive[thread] = buffer ? std::move(*buffer) : PerfBuffer();
    // One that is ending has lost its memory.
    if (std::error_code ignored;
        !buffer && !fs::read_symlink(task->path() / "exe", ignored).empty())
      failure_ = buffer.error().what;
  }
  threads_ = std::move(alive);
}

std::vector<format::Event> Sampler::Read() {
  // Another thread's sample of the same moment may not be in its buffer yet.
  constexpr Nanos kInFlight = std::chrono::milliseconds(1),
                  kFindThreadsEvery = std::chrono::milliseconds(100);
  const Nanos now = MonotonicNow();
  std::vector<format::Event> samples = std::move(held_back_);
  for (auto& [thread, buffer] : threads_) {
    buffer.Read(
        [&, id = static_cast<std::uint32_t>(thread)](perf_event_header header, const auto& word) {
          // An interrupt may be taken only once the thread has entered the kernel.
          if (header.type != PERF_RECORD_SAMPLE ||
              (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
            return;
          samples.push_back({std::max(static_cast<std::int64_t>(word(1)), latest_ns_), id,
                             format::Tag(format::EventKind::kCodeSample, code_.SiteAt(word(0)))});
        });
  }
  if (now >= find_threads_at_) FindThreads(), find_threads_at_ = now + kFindThreadsEvery;
  std::ranges::sort(samples, {}, &format::Event::time_ns);
  const auto recent =
      std::ranges::upper_bound(samples, (now - kInFlight).count(), {}, &format::Event::time_ns);
  held_back_.assign(recent, samples.end());
  samples.erase(recent, samples.end());
  if (!samples.empty()) latest_ns_ = samples.back().time_ns;
  return samples;
}

}  // namespace opline::sampling
