#include "analysis/statistics.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/overhead.h"

namespace opline {
namespace {

TEST(Summarize, CountsTheRunsInWhichARowDidNotRun) {
  const Stats stats = Summarize({10, 2, 8}, 2).value();
  EXPECT_DOUBLE_EQ(stats.mean, 4);
  EXPECT_DOUBLE_EQ(stats.median, 2);
  EXPECT_DOUBLE_EQ(stats.min, 0);
  EXPECT_DOUBLE_EQ(stats.p90, 9.2);
  EXPECT_DOUBLE_EQ(stats.stddev.value(), std::sqrt(22.0));
}

TEST(Summarize, KnowsNoSpreadFromOneSample) {
  EXPECT_FALSE(Summarize({5}).value().stddev);
  EXPECT_FALSE(Summarize({}));
}

TEST(MedianInterval, CoversTheMedianOfASkewedDistribution) {
  std::mt19937 random(1);
  std::exponential_distribution<double> distribution;
  for (const std::size_t count : {6, 9, 20, 100}) {
    int covered = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::vector<double> samples(count);
      for (double& sample : samples) sample = distribution(random);
      const Interval interval = MedianInterval(samples).value();
      covered += interval.low <= std::log(2) && std::log(2) <= interval.high ? 1 : 0;
    }
    EXPECT_GE(covered, 940) << count;
    EXPECT_LE(covered, count < 20 ? 1000 : 985) << count;
  }
}

TEST(Overhead, IsFreeOfDriftWhenRunsArePaired) {
  LatencySamples samples{.paired = true};
  for (int i = 1; i <= 20; ++i) {
    samples.unprofiled.emplace_back(100 * i);
    samples.profiled.emplace_back(i == 10 ? 9000 : 105 * i);
  }
  EXPECT_DOUBLE_EQ(MeasureOverhead(samples).value().ratio, 1.05);
}

}  // namespace
}  // namespace opline
