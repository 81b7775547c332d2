#include "analysis/diff/change.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analysis/diff/gate.h"

namespace opline {
namespace {

constexpr int kTrials = 400;

// A machine whose speed wanders, with outliers, on which every process has its own luck.
class Machine {
 public:
  double Luck() { return std::exp(0.02 * normal_(random_)); }
  double Block(double cost, double drift) {
    speed_ = 0.9 * speed_ + drift * normal_(random_);
    const double outlier = random_() % 20 == 0 ? 3 : 1;
    return cost * outlier * std::exp(speed_ + 0.01 * normal_(random_));
  }

  Change InTurn(double ratio, double risk, std::size_t rounds = 8) {
    std::vector<Blocks> a(rounds), b(rounds);
    for (std::size_t round = 0; round < rounds; ++round) {
      const double ours = 1000 * Luck(), theirs = 1000 * ratio * Luck();
      for (int block = 0; block < 16; ++block) {
        if (block % 2 == 0) a[round].push_back(Block(ours, 0.05));
        b[round].push_back(Block(theirs, 0.05));
        if (block % 2 == 1) a[round].push_back(Block(ours, 0.05));
      }
    }
    return CompareRounds(a, b, risk);
  }

  Blocks Process(double cost) {
    cost *= Luck();
    std::vector<double> runs(200);
    for (double& run : runs) run = Block(cost, 0.02);
    return BlockMedians(runs, std::vector<std::size_t>(8, 25));
  }

 private:
  std::mt19937 random_{7};
  std::normal_distribution<> normal_;
  double speed_ = 0;
};

bool Covers(const Change& change, double ratio) {
  return change.interval->low <= ratio && ratio <= change.interval->high;
}

TEST(Change, IntervalsOfRoundsCoverTheTruthAsOftenAsTheySay) {
  Machine machine;
  for (const double ratio : {1.0, 1.15}) {
    int covered = 0, slower = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const Change change = machine.InTurn(ratio, 0.05);
      covered += Covers(change, ratio) ? 1 : 0;
      slower += Judge(change.interval, 0.05) == Verdict::kSlower ? 1 : 0;
    }
    EXPECT_NEAR(covered, 0.95 * kTrials, 0.03 * kTrials);
    EXPECT_NEAR(slower, ratio > 1 ? kTrials : 0, 0.02 * kTrials);
  }
}

TEST(Change, TheRiskCanBeSharedAmongManyRows) {
  constexpr int kRows = 20, kDiffs = 60;
  Machine machine;
  int with_a_miss = 0;
  for (int diff = 0; diff < kDiffs; ++diff) {
    bool missed = false;
    for (int row = 0; row < kRows; ++row)
      missed = !Covers(machine.InTurn(1, 0.05 / kRows), 1) || missed;
    with_a_miss += missed ? 1 : 0;
  }
  EXPECT_LE(with_a_miss, 7);
}

TEST(Change, SingleProcessesAreCoveredOnlyWithWhatIsUnseen) {
  Machine machine;
  int covered = 0, covered_without = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Blocks a = machine.Process(1000), b = machine.Process(1100);
    covered += Covers(CompareProcesses({a}, {b}, 0.02 * std::sqrt(2), 0.05), 1.1) ? 1 : 0;
    covered_without += Covers(CompareProcesses({a}, {b}, 0, 0.05), 1.1) ? 1 : 0;
  }
  EXPECT_GE(covered, 0.92 * kTrials);
  EXPECT_LT(covered_without, 0.85 * kTrials);
}

TEST(Change, TooLittleGivesNoInterval) {
  EXPECT_FALSE(Machine().InTurn(2, 0.05, 1).interval);
  EXPECT_FALSE(CompareProcesses({Blocks{0, 0}}, {Blocks{10, 10}}, 0.01, 0.05).ratio);
  EXPECT_EQ(Judge(std::nullopt, 0.05), Verdict::kInconclusive);
  EXPECT_EQ(Judge(Interval{0.9, 1.02}, 0.05), Verdict::kInconclusive);
  EXPECT_EQ(Judge(Interval{0.97, 1.02}, 0.05), Verdict::kSame);
  EXPECT_EQ(Judge(Interval{0.9, 0.95}, 0.05), Verdict::kFaster);
}

TEST(Change, AMeanIsSurerTheMoreRunsItStandsFor) {
  const auto verdict = [](std::size_t runs, double b) {
    return Judge(CompareProcesses({Blocks{10}, runs}, {Blocks{b}, runs}, 0.02, 0.05).interval,
                 0.05);
  };
  EXPECT_EQ(verdict(1, 13), Verdict::kInconclusive);
  EXPECT_EQ(verdict(100, 13), Verdict::kSlower);
  EXPECT_EQ(verdict(1, 100), Verdict::kSlower);
}

TEST(Change, AStrayRoundHardlyMovesTheRatio) {
  const std::vector<Blocks> a(8, {100}),
      b = {{110}, {111}, {109}, {20}, {110}, {111}, {109}, {110}};
  EXPECT_EQ(DecideGate(CompareRounds(a, b, 0.05), 0.05), Gate::kFailed);
}

TEST(Change, AnIntervalThatSaysNothingIsLeftOut) {
  EXPECT_FALSE(CompareRounds({{1}, {1}}, {{1}, {1000}}, 0.001).interval);
}

TEST(Gate, PassesOnlyOnEvidence) {
  const auto gate = [](double low, double ratio, double high) {
    return DecideGate({.ratio = ratio, .interval = Interval{low, high}}, 0.05);
  };
  EXPECT_EQ(gate(1.051, 1.06, 1.07), Gate::kFailed);
  EXPECT_EQ(gate(1.04, 1.06, 1.08), Gate::kUndecided);
  EXPECT_EQ(gate(0.99, 1.04, 1.09), Gate::kPassed);
  EXPECT_EQ(gate(0.89, 1.0, 1.11), Gate::kUndecided);
  EXPECT_EQ(gate(0.2, 0.5, 1.09), Gate::kPassed);
  EXPECT_EQ(DecideGate({.ratio = 0.5}, 0.05), Gate::kUndecided);
}

TEST(Gate, AnIntervalThatIsTwiceTooWideNeedsFourTimesTheRounds) {
  const Change change{.ratio = 1, .interval = Interval{1 / 1.21, 1.21}};
  EXPECT_NEAR(*EffortToDecide(change, 0.05), 4, 1e-9);
}

}  // namespace
}  // namespace opline
