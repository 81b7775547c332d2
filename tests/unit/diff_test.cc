// Two recordings, made at different times.
#include "analysis/diff/diff.h"

#include <gtest/gtest.h>

#include <random>

#include "busy_machine.h"
#include "synthetic_profile.h"

namespace opline {
namespace {

class Recordings : public testing::Test {
 protected:
  // `probe` is how much longer the fixed loop took for B, if there was one.
  Diff Of(double everything, double fourth_layer, std::optional<double> probe,
          DiffOptions options = {0.05}) {
    std::array<std::vector<CountedRuns>, 2> sides;
    for (const int side : {0, 1}) {
      const auto profile = MakeUpProfile(
          std::vector<SyntheticStep>(10, {"Conv", 200}), 40, [&](int, std::size_t step) {
            return noise_(random_) * (side == 0 ? 1 : everything * (step == 3 ? fourth_layer : 1));
          });
      if (probe)
        profile->properties["speed_probe_ns"] = std::to_string(side == 0 ? 1000 : 1000 * *probe);
      sides[side] = *CountedRuns::Of(profile, {});
    }
    compared_ = *PairParts(sides[0], sides[1]);
    return Compare(compared_, options);
  }

  static std::vector<std::string> Changed(const Diff& diff) {
    std::vector<std::string> names;
    for (const DiffRow& row : diff.rows) {
      if (row.change.verdict == Verdict::kSlower || row.change.verdict == Verdict::kFaster)
        names.push_back(row.first().name);
    }
    return names;
  }

  const std::vector<std::string> fourth_ = {"block/layer3"};

 private:
  std::mt19937 random_{3};
  std::uniform_real_distribution<> noise_{0.98, 1.02};
  Compared compared_;
};

TEST_F(Recordings, ASlowerMachineIsNoChange) {
  const Diff diff = Of(1.3, 1, 1.25);
  EXPECT_EQ(diff.wall().verdict, Verdict::kSame);
  EXPECT_NEAR(*diff.machine.by_layers, 1.3, 0.01);
  EXPECT_NEAR(*diff.wall().b_ns / *diff.wall().a_ns, 1.3, 0.01);
  for (const DiffRow& row : diff.rows) EXPECT_EQ(row.change.verdict, Verdict::kSame);
}

TEST_F(Recordings, ASlowerLayerShowsOnASlowerOrFasterMachine) {
  for (const double machine : {0.7, 1.3}) {
    const Diff diff = Of(machine, 2, machine);
    EXPECT_EQ(Changed(diff), fourth_);
    EXPECT_NEAR(*diff.rows.front().change.ratio, 2, 0.03);
    EXPECT_NEAR(*diff.wall().ratio, 1.1, 0.01);
    EXPECT_EQ(diff.gate, Gate::kFailed);
  }
}

TEST_F(Recordings, NoMachineExplainsThreeTimesWhatItsProbeDoesNotShow) {
  EXPECT_EQ(Of(1, 30, 1.0).gate, Gate::kFailed);
}

TEST_F(Recordings, WhatSlowsEverythingCannotBeToldFromTheMachine) {
  for (const std::optional<double> probe : {std::optional<double>(), std::optional(1.0)}) {
    const Diff diff = Of(1.3, 1, probe);
    EXPECT_EQ(diff.wall().verdict, Verdict::kInconclusive);
    EXPECT_EQ(diff.gate, Gate::kUndecided);
    EXPECT_TRUE(Changed(diff).empty());
    EXPECT_TRUE(diff.warnings.back().starts_with("the gate cannot tell"));
  }
  EXPECT_EQ(Of(1.3, 1, std::nullopt, {0.05, true}).gate, Gate::kFailed);
}

TEST_F(Recordings, OneLayerNeedsNoProbe) {
  const Diff diff = Of(1, 2, std::nullopt);
  EXPECT_EQ(Changed(diff), fourth_);
  EXPECT_EQ(diff.gate, Gate::kFailed);
  EXPECT_NE(Of(1, 2, std::nullopt, {0.1}).gate, Gate::kFailed);
}

TEST_F(Recordings, NoMachineExplainsATenfoldChange) {
  for (const std::optional<double> probe : {std::optional<double>(), {1.0}, {10.0}})
    EXPECT_EQ(Of(10, 1, probe).gate, Gate::kFailed);
}

TEST_F(Recordings, ATwofoldChangeOfEveryLayerNeverPasses) {
  for (const std::optional<double> probe : {std::optional<double>(), {0.8}, {1.0}, {1.3}})
    EXPECT_NE(Of(2, 1, probe).gate, Gate::kPassed) << probe.value_or(0);
}

// Runs take turns between the phases. The second is short, and `slowdown` is its alone.
std::vector<CountedRuns> InPhases(const std::array<const char*, 2>& phases, double slowdown) {
  const auto profile =
      MakeUpProfile({{"MatMul", 1000}, {"MatMul", 1000}}, 40,
                    [&](int run, std::size_t) { return run % 2 == 0 ? 10 : slowdown; });
  const std::array names = {profile->names.Add(phases[0]), profile->names.Add(phases[1])};
  for (const RunId run : profile->runs.ids())
    profile->runs[run].phase = names[static_cast<int>(run) % 2];
  return *CountedRuns::Of(profile, {});
}

// One run in 30 takes a branch, which triples the mean or adds a tenth to it.
TEST(Rounds, ARareBranchKeepsItsWeight) {
  Compared compared{.parts = {Part()}, .interleaved = true};
  for (int round = 0; round < 8; ++round) {
    for (const int side : {0, 1}) {
      const auto profile =
          BusyMachine{.stall_ms = 0, .runs = 121}.Record(2, [&](int run, std::uint32_t step) {
            return step == 0 ? 1 + 0.001 * round : (run % 30 == 7) * (side == 0 ? 3.0 : 60.0);
          });
      compared.parts[0][side].push_back(
          std::move(CountedRuns::Of(profile, {}, std::vector<std::size_t>(15, 8))->front()));
    }
  }
  const Diff diff = Compare(compared, {.fail_on = 0.05});
  EXPECT_NEAR(diff.wall().ratio.value_or(0), 3 / 1.1, 0.05);
  EXPECT_EQ(diff.gate, Gate::kFailed);
  EXPECT_EQ(diff.rows.front().change.verdict, Verdict::kSlower);
}

TEST(Parts, ACheapPhaseIsGatedToo) {
  const auto gate = [](const std::array<const char*, 2>& phases, double slowdown) {
    return Compare(*PairParts(InPhases({"encode", "head"}, 1), InPhases(phases, slowdown)),
                   {0.05, true})
        .gate;
  };
  EXPECT_EQ(gate({"encode", "head"}, 1.001), Gate::kPassed);
  EXPECT_EQ(gate({"encode", "head"}, 1.5), Gate::kFailed);
  EXPECT_EQ(gate({"encode", "another"}, 1.001), Gate::kUndecided);
}

}  // namespace
}  // namespace opline
