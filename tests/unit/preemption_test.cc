// Typical times, on a simulated machine where the truth is known.
#include <gtest/gtest.h>

#include "analysis/diff/diff.h"
#include "analysis/report.h"
#include "busy_machine.h"
#include "exporters/preemption_words.h"

namespace opline {
namespace {

using Knows = BusyMachine::Knows;

double Equal(int /*run*/, std::uint32_t /*step*/) { return 0.4; }

Report ReportOf(const Profile& profile, Grouping by = Grouping::kLayer) {
  return std::move(
      BuildReports(profile, {.selection = {.warmup = 0}, .by = by, .sort = SortKey::kIndex})
          ->front());
}

double Milliseconds(const Row& row) { return *row.typical_ns / 1e6; }

class Preemption : public testing::TestWithParam<Knows> {
 protected:
  // Each row must have the mean of its own times: exactly if every stall is known.
  void ExpectTheTruth(BusyMachine machine, std::uint32_t steps, const BusyMachine::Work& work,
                      double estimated_within) const {
    machine.knows = GetParam();
    const double within = machine.knows == Knows::kEachStall ? 1e-5 : estimated_within;
    for (machine.seed = 1; machine.seed <= 5; ++machine.seed) {
      const auto profile = machine.Record(steps, work);
      const Report report = ReportOf(*profile);
      ASSERT_EQ(report.rows.size(), steps);
      double all = 0;
      for (std::uint32_t step = 0; step < steps; ++step) {
        double mean = 0;
        for (int run = 0; run < machine.runs; ++run) mean += work(run, step) / machine.runs;
        EXPECT_NEAR(Milliseconds(report.rows[step]), mean, within * mean)
            << "seed " << machine.seed << ", step " << step;
        all += mean;
      }
      const double of_all = machine.knows == Knows::kNothing ? within : std::min(within, 0.01);
      EXPECT_NEAR(report.typical_wall_ns / 1e6, all, of_all * all);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Knowing, Preemption,
                         testing::Values(Knows::kEachStall, Knows::kRunTotals, Knows::kNothing));

TEST_P(Preemption, EqualLayersAreEqual) { ExpectTheTruth({}, 12, Equal, 0.01); }

TEST_P(Preemption, ALayerThatNeverFitsASliceHasItsOwnTime) {
  ExpectTheTruth(
      {}, 12, [](int, std::uint32_t step) { return step == 5 ? 20 : 0.4; }, 0.15);
}

TEST_P(Preemption, ALayerThatRunsRarelyKeepsItsWeight) {
  const auto work = [](int run, std::uint32_t step) {
    return step != 5 ? 0.4 : (run % 10 == 3 ? 1.0 : 0.0);
  };
  ExpectTheTruth({}, 12, work, 0.01);
}

double SlowNowAndThen(int run, std::uint32_t step) { return step == 5 && run % 10 == 3 ? 30 : 0.4; }

TEST_P(Preemption, ALayerThatVariesWithItsDataKeepsItsWeight) {
  ExpectTheTruth({.runs = 200}, 12, SlowNowAndThen, 0.15);
}

TEST(MeasuredPreemption, ComesOffAStepThatIsStruckFarMoreOftenThanTheRest) {
  const auto profile =
      BusyMachine{.knows = Knows::kRunTotals, .yielding_step = 5}.Record(12, Equal);
  const Report report = ReportOf(*profile);
  EXPECT_NEAR(report.typical_wall_ns / 1e6, 4.8, 0.05);
  EXPECT_NEAR(Milliseconds(report.rows[5]), 0.4, 0.04);
}

TEST_P(Preemption, OnAQuietMachineNothingIsTakenOut) {
  ExpectTheTruth({.stall_ms = 0}, 12, SlowNowAndThen, 1e-5);
}

TEST_P(Preemption, TotalsStayAsMeasuredAndGroupsAddUp) {
  const auto profile = BusyMachine{GetParam()}.Record(12, Equal);
  for (const Grouping by :
       {Grouping::kLayer, Grouping::kStep, Grouping::kType, Grouping::kModule}) {
    const Report report = ReportOf(*profile, by);
    double typical = 0;
    Nanos total{};
    for (const Row& row : report.rows) typical += Milliseconds(row), total += row.total();
    EXPECT_NEAR(typical, 4.8, 0.02);
    EXPECT_EQ(total, report.accounting.wall);
  }
}

TEST_P(Preemption, IsSaidInWords) {
  const auto profile = BusyMachine{.knows = GetParam(), .runs = 600}.Record(12, Equal);
  const Report report = ReportOf(*profile);
  if (GetParam() == Knows::kNothing) {
    EXPECT_FALSE(report.contention.preempted);
    EXPECT_EQ(PreemptedLine(report), "not measured in this profile");
    return;
  }
  EXPECT_EQ(report.accounting.wall - *report.contention.preempted, 600 * 12 * Nanos(400'000));
  EXPECT_EQ(PreemptedLine(report),
            "the thread ran for 25% of the time, and waited for a processor for 75%");
  ASSERT_FALSE(report.findings.empty());
  EXPECT_EQ(report.findings.back().id, "noisy-machine");
}

TEST_P(Preemption, ABusyMachineFailsNoGateAndHidesNoSlowdown) {
  const auto gate = [](double a_stall_ms, double b_stall_ms, const BusyMachine::Work& work) {
    const auto runs = [](double stall_ms, const BusyMachine::Work& own) {
      return *CountedRuns::Of(BusyMachine{GetParam(), stall_ms}.Record(12, own), {});
    };
    return Compare(*PairParts(runs(a_stall_ms, Equal), runs(b_stall_ms, work)), {0.05}).gate;
  };
  const auto twofold = [](int, std::uint32_t) { return 0.8; };
  EXPECT_NE(gate(0, 9, Equal), Gate::kFailed);
  EXPECT_NE(gate(9, 0, twofold), Gate::kPassed);
  EXPECT_NE(gate(9, 9, twofold), Gate::kPassed);
  EXPECT_EQ(gate(9, 0, [](int, std::uint32_t step) { return step == 2 ? 8 : 0.4; }), Gate::kFailed);
}

// Two threads, whose worker is there for one execution in three. Times are in milliseconds.
Side TeamInTurn(double together, double alone) {
  Side side;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    const auto work = [&](int run, std::uint32_t step) {
      return (1 + 0.001 * seed) * ((run + step + seed) % 3 == 0 ? together : alone);
    };
    const BusyMachine machine{
        .runs = 24, .properties = {{BusyMachine::kModel, "threads", "2"}}, .seed = seed};
    side.push_back(
        CountedRuns::Of(machine.Record(6, work), {.warmup = 0}, {12, 12}, TeamTime::kSteadiest)
            ->front());
  }
  return side;
}

TEST(Teams, HaveTheTimeOfTheirFullStrength) {
  const Side side = TeamInTurn(0.2, 0.38);
  for (const Row& row : side.front().rows()) EXPECT_NEAR(Milliseconds(row), 0.2, 0.004);
}

TEST(Teams, AWaitForAnAbsentWorkerIsNotTheCostOfTheTinyStepThatItLandsIn) {
  const auto typical_of_tiny_step = [](double now_and_then_ms) {
    const auto work = [&](int run, std::uint32_t step) {
      return step != 3 ? 0.4 : (run % 3 == 0 ? now_and_then_ms : 0.001);
    };
    const auto profile =
        BusyMachine{.properties = {{BusyMachine::kModel, "threads", "2"}}}.Record(6, work);
    return Milliseconds(ReportOf(*profile).rows[3]);
  };
  EXPECT_NEAR(typical_of_tiny_step(4), 0.001, 0.0002);
  // No stall is that long, so it is the step's own.
  EXPECT_NEAR(typical_of_tiny_step(60), 20, 2);
}

TEST(Teams, AreComparedByTheirWorkButCannotLoseTheirWorkersUnseen) {
  const auto gate = [](double together, double alone) {
    return Compare({{{TeamInTurn(0.2, 0.38), TeamInTurn(together, alone)}}, true}, {0.05}).gate;
  };
  EXPECT_EQ(gate(0.2, 0.38), Gate::kPassed);
  EXPECT_EQ(gate(0.22, 0.42), Gate::kFailed);
  EXPECT_EQ(gate(0.38, 0.38), Gate::kUndecided);
}

TEST(Oversubscription, ThreadsThatWaitForEachOtherAreTheModelsOwnCost) {
  const auto profile =
      BusyMachine{.properties = {{0, "cores", "2"}, {BusyMachine::kModel, "threads", "8"}}}.Record(
          12, Equal);
  const Report report = ReportOf(*profile);
  EXPECT_EQ(report.typical_wall_ns, report.mean_wall_ns());
  EXPECT_EQ(report.findings.back().id, "too-many-threads");
}

TEST(Oversubscription, SoIsWaitingForAHelperOnTheOnlyProcessor) {
  for (const char* cores : {"1", "2"}) {
    const auto profile =
        BusyMachine{.properties = {{0, "cores", cores}, {BusyMachine::kModel, "threads", "1"}}}
            .Record(12, Equal);
    for (const RunId run : profile->runs.ids())
      profile->runs[run].scheduling.load = {.others_running = 0.7F};
    const Report report = ReportOf(*profile);
    EXPECT_EQ(report.typical_wall_ns == report.mean_wall_ns(), cores[0] == '1');
  }
}

}  // namespace
}  // namespace opline
