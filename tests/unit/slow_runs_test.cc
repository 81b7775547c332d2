#include <gtest/gtest.h>

#include "analysis/report.h"
#include "app/load.h"
#include "served_runs.h"

namespace opline {
namespace {

// Forty runs of 1 ms come first.
class SlowRuns : public testing::Test {
 protected:
  static constexpr std::int64_t kLater = 1'000'000;

  SlowRuns() {
    for (std::int64_t i = 1; i <= 40; ++i) served_.Add({2000 * i});
  }

  std::vector<SlowRun> Explained() const {
    ByteStream input = ByteStream::FromBytes(served_.Bytes());
    const Result<Profile> profile = LoadProfile(input, "served");
    return BuildReports(*profile, {})->front().slow_runs;
  }

  ServedRuns served_;
};

TEST_F(SlowRuns, NoneIsSlowUnderTwiceTheMedian) {
  served_.Add({kLater, {100, 200, 300, 1399}});
  EXPECT_TRUE(Explained().empty());
}

TEST_F(SlowRuns, ALayerIsNamedThoughItTookMostTimeAnyway) {
  served_.Add({kLater, {100, 200, 300, 5400}});
  const SlowRun slow = Explained().at(0);
  EXPECT_EQ(slow.extra_ns[SlowRun::kLayers], 5e6);
  ASSERT_EQ(slow.rows.size(), 1U);
  EXPECT_EQ(std::tuple(slow.rows[0].title, slow.rows[0].usual_ns), std::tuple("op4", 4e5));
}

TEST_F(SlowRuns, NoLayerIsNamedWhenAllAreSlower) {
  served_.Add({kLater, {300, 600, 900, 1200}});
  const SlowRun slow = Explained().at(0);
  EXPECT_EQ(slow.extra_ns[SlowRun::kAllLayers], 2e6);
  EXPECT_TRUE(slow.rows.empty());
}

TEST_F(SlowRuns, ALayerInWhichTheRunWasPreemptedIsNotBlamed) {
  served_.Add({.begin = kLater, .steps = {100, 9200, 300, 400}, .preempted = 9000});
  const SlowRun slow = Explained().at(0);
  EXPECT_EQ(slow.extra_ns[SlowRun::kPreemption], 9e6);
  EXPECT_TRUE(slow.rows.empty());
}

TEST_F(SlowRuns, PreemptionUnderAnExhaustedQuotaIsThrottling) {
  using enum format::EventKind;
  served_.Add({.begin = kLater, .steps = {100, 80'200, 300, 400}, .preempted = 80'000});
  for (const std::int64_t value : {250'000'000, 0, 0, 80'000'000})
    served_.streams[format::kLoadStream].push_back({value, 0, Tag(kArgument)});
  served_.streams[format::kLoadStream].push_back({1000 * (kLater - 1), 0, Tag(kLoad)});
  EXPECT_EQ(Explained().at(0).extra_ns[SlowRun::kThrottling], 80e6);
}

TEST_F(SlowRuns, LargerInputsExplainWhatRunsOfThatSizeTake) {
  for (std::int64_t i = 0; i < 5; ++i)
    served_.Add({kLater + 10'000 * i, {400, 800, 1200, 1600}, 32});
  served_.Add({2 * kLater, {9400, 800, 1200, 1600}, 32});
  const std::vector<SlowRun> slow = Explained();
  ASSERT_EQ(slow.size(), 6U);
  EXPECT_EQ(std::pair(slow[0].extra_ns[SlowRun::kInputs], slow[0].extra_ns[SlowRun::kLayers]),
            std::pair(3e6, 9e6));
  EXPECT_EQ(slow[1].cause(), SlowRun::kInputs);
  EXPECT_EQ(slow[1].dimensions.at(0).size, 32);
}

TEST_F(SlowRuns, ASlightlyLargerInputDoesNotExplainASpike) {
  served_.Add({kLater, {125, 250, 30'000, 500}, 10});
  EXPECT_EQ(Explained().at(0).cause(), SlowRun::kLayers);
}

TEST_F(SlowRuns, InputsGetNoTimeThatALayerSpentBeyondAnySize) {
  served_.Add({kLater, {400, 800, 1200, 120'000}, 35});
  const SlowRun slow = Explained().at(0);
  // 36 elements and 9, with the one that is always added: the layer may take 16 times as long.
  EXPECT_NEAR(slow.extra_ns[SlowRun::kInputs], 1e3 * (2400 + 16 * 400 - 1000), 1);
  EXPECT_EQ(slow.rows.at(0).title, "op4");
}

TEST_F(SlowRuns, ALongRunIsNotPreemptedMoreForBeingLong) {
  served_ = {};
  for (std::int64_t i = 1; i <= 40; ++i) served_.Add({.begin = 2000 * i, .preempted = 600});
  served_.Add(
      {.begin = kLater, .steps = {3000, 6000, 9000, 12'000}, .length = 240, .preempted = 18'000});
  EXPECT_NEAR(Explained().at(0).extra_ns[SlowRun::kInputs], 29e6, 1);
}

TEST_F(SlowRuns, ManySmallExtraStepsStandAsTheirModule) {
  served_.steps = 104;
  std::vector<std::int64_t> steps = {100, 200, 300, 400};
  steps.resize(104, 50);
  served_.Add({kLater, steps});
  const SlowRun::SlowRow row = Explained().at(0).rows.at(0);
  EXPECT_EQ(std::tuple(row.title, row.extra_ns), std::tuple("loop (100 layers)", 5e6));
}

TEST_F(SlowRuns, ARunThatHoldsOthersUpIsTheirCauseAndNotTheReverse) {
  served_.Add({.begin = kLater, .steps = {100, 50'200, 300, 400}, .asleep = 50'000});
  served_.Add({.begin = kLater + 10'000, .thread = 2, .asleep = 41'000, .before_steps = 41'000});
  const std::vector<SlowRun> slow = Explained();
  ASSERT_EQ(slow.size(), 2U);
  EXPECT_EQ(slow[0].extra_ns[SlowRun::kLayers], 50e6);
  EXPECT_EQ(slow[1].extra_ns[SlowRun::kOverlap], 41e6);
}

TEST_F(SlowRuns, RunsThatShareAProcessorOverlap) {
  for (std::uint32_t thread = 1; thread <= 4; ++thread)
    served_.Add(
        {.begin = kLater, .steps = {400, 800, 1200, 1600}, .thread = thread, .preempted = 3000});
  const SlowRun slow = Explained().at(0);
  EXPECT_EQ(std::pair(slow.extra_ns[SlowRun::kOverlap], slow.overlapping), std::pair(3e6, 3.0));
}

}  // namespace
}  // namespace opline
