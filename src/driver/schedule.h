#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "kit/runner/protocol.h"

namespace opline {

struct ScheduleOptions {
  std::optional<std::size_t> runs;  // Otherwise, until the median is steady or time is up.
  std::optional<std::size_t> warmup;
  // Set if profiling can be switched off only once, at the end, and has room for so many runs.
  std::optional<std::int64_t> profiled_run_limit;
  int threads = 0;  // 0 if unknown.
};

// Decides which runs to make, a short block at a time, from the latencies so far.
class Schedule {
 public:
  explicit Schedule(const ScheduleOptions& options) : options_(options) {}

  // Empty once enough runs were profiled.
  std::vector<runner::RunMode> NextBlock() const;
  // The unprofiled runs that are still owed after that, if they could not be interleaved.
  std::vector<runner::RunMode> NextBaselineBlock() const;
  // Of the runs after those, in which the code is sampled. `made` of them have taken `elapsed`.
  std::vector<runner::RunMode> NextSampledBlock(std::size_t made, Nanos elapsed) const;
  void Add(const std::vector<runner::RunMode>& modes, const std::vector<runner::TimedRun>& timed);

  std::size_t runs() const { return profiled_.size(); }
  std::size_t warmup() const { return warmup_; }
  // From 0 to 1. Without a set number of runs, it may finish sooner.
  double Progress() const;
  bool cut_short_by_limit() const;
  format::OverheadSamples Overhead() const;

 private:
  std::size_t WarmupLeft() const;
  std::size_t RunsLeft() const;
  std::size_t Room() const;
  bool WantsBaseline() const;
  std::size_t BlockSize() const;

  ScheduleOptions options_;
  std::size_t warmup_ = 0;
  // With the calling thread's preemption taken out, unless others may have worked meanwhile.
  std::vector<std::int64_t> profiled_;
  std::vector<std::int64_t> unprofiled_;
  Nanos warmup_time_{};
  Nanos profiled_time_{};
  Nanos unprofiled_time_{};
  Nanos latest_{};
  Nanos preempted_{};  // In profiled runs.
  bool steady_ = false;
};

}  // namespace opline
