#include "driver/schedule.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace opline {
namespace {

using runner::RunMode;

Schedule Play(const ScheduleOptions& options, const std::function<std::int64_t(RunMode)>& latency) {
  Schedule schedule(options);
  for (const auto next : {&Schedule::NextBlock, &Schedule::NextBaselineBlock}) {
    for (std::vector<RunMode> block; !(block = (schedule.*next)()).empty();) {
      std::vector<runner::TimedRun> runs;
      runs.reserve(block.size());
      for (const RunMode mode : block) runs.push_back({latency(mode)});
      schedule.Add(block, runs);
    }
  }
  return schedule;
}

TEST(Schedule, MakesExactlyTheRunsAskedForAndBalancesTheirOrder) {
  std::string order;
  const Schedule schedule = Play({.runs = 4, .warmup = 2}, [&](RunMode mode) {
    order += "PWU"[static_cast<int>(mode)];
    return 1000;
  });
  EXPECT_EQ(order, "WWPUUPPUUP");
  EXPECT_TRUE(schedule.Overhead().paired);
}

TEST(Schedule, StopsEarlyOnlyIfTheMedianIsSteady) {
  std::mt19937 random(1);
  const Schedule quiet = Play({}, [](RunMode) { return 10'000'000; });
  const Schedule noisy = Play({}, [&](RunMode) { return 5'000'000 + random() % 10'000'000; });
  EXPECT_NEAR(quiet.runs(), 50, 2);
  EXPECT_NEAR(noisy.runs(), 300, 20);
}

TEST(Schedule, GivesASlowModelFewRuns) {
  const Schedule schedule = Play({}, [](RunMode) { return 20'000'000'000; });
  EXPECT_EQ(schedule.warmup(), 1U);
  EXPECT_EQ(schedule.runs(), 3U);
  EXPECT_EQ(schedule.Overhead().unprofiled_ns.size(), 1U);
}

TEST(Schedule, StaysWithinTheBuiltInProfilersLimit) {
  const Schedule schedule =
      Play({.runs = 500, .profiled_run_limit = 100}, [](RunMode) { return 1000; });
  EXPECT_EQ(schedule.runs() + schedule.warmup(), 100U);
  EXPECT_TRUE(schedule.cut_short_by_limit());
  EXPECT_FALSE(schedule.Overhead().paired);
  EXPECT_EQ(schedule.Overhead().unprofiled_ns.size(), 97U);
}

}  // namespace
}  // namespace opline
