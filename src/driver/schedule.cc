#include "driver/schedule.h"

#include <algorithm>

#include "analysis/statistics.h"

namespace opline {
namespace {

using namespace std::chrono_literals;
using runner::RunMode;

// Short enough for rings to be emptied between blocks rather than during runs.
constexpr Nanos kBlockTime = 20ms;
constexpr std::size_t kLargestBlock = 1000;

constexpr std::size_t kDefaultWarmup = 3;
constexpr Nanos kEnoughWarmup = 1s;

constexpr std::size_t kFewestRuns = 3;
constexpr std::size_t kFewestSteadyRuns = 20;
constexpr std::size_t kMostRuns = 10'000;
constexpr Nanos kShortestTime = 500ms;
constexpr Nanos kLongestTime = 3s;
constexpr double kSteadyWidth = 0.02;  // Of the median's interval, relative to it.

constexpr std::size_t kMostBaselineRuns = 1000;
constexpr Nanos kLongestBaseline = 1500ms;

// The built-in profiler holds over a kilobyte of memory for each event.
constexpr std::size_t kShareOfLimit = 5;

}  // namespace

std::size_t Schedule::WarmupLeft() const {
  if (options_.warmup) return *options_.warmup - warmup_;
  return warmup_time_ < kEnoughWarmup ? kDefaultWarmup - warmup_ : 0;
}

std::size_t Schedule::Room() const {
  if (!options_.profiled_run_limit) return SIZE_MAX;
  const auto limit =
      static_cast<std::size_t>(std::max<std::int64_t>(*options_.profiled_run_limit, 0));
  const std::size_t allowed = options_.runs ? limit : limit / kShareOfLimit;
  return std::max<std::size_t>(allowed - std::min(allowed, warmup_), 1) - profiled_.size();
}

std::size_t Schedule::RunsLeft() const {
  if (options_.runs) return std::min(*options_.runs - runs(), Room());
  // On a busy machine it takes longer to see as many runs.
  const Nanos longest = kLongestTime + std::min(preempted_, kLongestTime);
  const bool done = steady_ || (profiled_time_ >= longest && runs() >= kFewestRuns);
  return done ? 0 : std::min(kMostRuns - runs(), Room());
}

bool Schedule::cut_short_by_limit() const {
  return options_.runs && runs() < *options_.runs && Room() == 0;
}

bool Schedule::WantsBaseline() const {
  return unprofiled_.size() < kMostBaselineRuns && unprofiled_time_ < kLongestBaseline;
}

std::size_t Schedule::BlockSize() const {
  if (latest_ <= 0ns) return 1;
  return std::clamp<std::size_t>(kBlockTime / latest_, 1, kLargestBlock);
}

std::vector<RunMode> Schedule::NextBlock() const {
  std::vector<RunMode> block(std::min(WarmupLeft(), BlockSize()), RunMode::kWarmup);
  if (!block.empty()) return block;
  const bool paired = !options_.profiled_run_limit && WantsBaseline();
  const std::size_t count = std::min(RunsLeft(), paired ? (BlockSize() + 1) / 2 : BlockSize());
  for (std::size_t i = 0; i < count; ++i) {
    // Each side goes first in every other pair, so that neither gains from its place.
    const bool profiled_first = (runs() + i) % 2 == 0;
    if (paired && !profiled_first) block.push_back(RunMode::kUnprofiled);
    block.push_back(RunMode::kProfiled);
    if (paired && profiled_first) block.push_back(RunMode::kUnprofiled);
  }
  return block;
}

std::vector<RunMode> Schedule::NextBaselineBlock() const {
  if (!options_.profiled_run_limit || !WantsBaseline()) return {};
  return std::vector(std::min(runs() - unprofiled_.size(), BlockSize()), RunMode::kUnprofiled);
}

std::vector<RunMode> Schedule::NextSampledBlock(std::size_t made, Nanos elapsed) const {
  // Enough for a row with a fiftieth of the time.
  constexpr Nanos kShortest = 150ms, kLongest = 1s;
  constexpr std::size_t kMostSampledRuns = 2000;
  if (elapsed >= std::clamp(profiled_time_, kShortest, kLongest) || made >= kMostSampledRuns)
    return {};
  return std::vector(BlockSize(), RunMode::kProfiled);
}

void Schedule::Add(const std::vector<RunMode>& modes, const std::vector<runner::TimedRun>& timed) {
  for (std::size_t i = 0; i < std::min(modes.size(), timed.size()); ++i) {
    latest_ = Nanos(timed[i].latency_ns);
    if (modes[i] == RunMode::kWarmup) {
      ++warmup_;
      warmup_time_ += latest_;
    } else {
      const bool profiled = modes[i] == RunMode::kProfiled;
      (profiled ? profiled_ : unprofiled_)
          .push_back(options_.threads == 1 ? timed[i].net_ns() : latest_.count());
      if (profiled) preempted_ += Nanos(timed[i].preempted_ns);
      (profiled ? profiled_time_ : unprofiled_time_) += latest_;
    }
  }
  if (options_.runs || runs() < kFewestSteadyRuns || profiled_time_ - preempted_ < kShortestTime)
    return;
  // A team's rows then go by their fastest executions, which are rare.
  if (options_.threads != 1 && preempted_ > profiled_time_ / 10) return;
  const auto interval = MedianInterval({profiled_.begin(), profiled_.end()});
  steady_ = interval && interval->high - interval->low <= kSteadyWidth * interval->low;
}

double Schedule::Progress() const {
  const auto share = [](auto part, auto whole) {
    return std::min(static_cast<double>(part) / static_cast<double>(whole), 1.0);
  };
  if (options_.runs) return share(runs(), *options_.runs);
  return std::min(share(profiled_time_.count(), kLongestTime.count()), share(runs(), kFewestRuns));
}

format::OverheadSamples Schedule::Overhead() const {
  format::OverheadSamples samples{profiled_, unprofiled_, !options_.profiled_run_limit};
  // Those with a partner; failing that, the ones nearest in time to the baseline.
  const auto extra = std::ssize(profiled_) - std::ssize(unprofiled_);
  std::vector<std::int64_t>& kept = samples.profiled_ns;
  samples.paired ? kept.erase(kept.end() - extra, kept.end())
                 : kept.erase(kept.begin(), kept.begin() + extra);
  return samples;
}

}  // namespace opline
