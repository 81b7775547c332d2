#include <gtest/gtest.h>

#include <random>

#include "analysis/report.h"
#include "profile/timeline_builder.h"

namespace opline {
namespace {

constexpr ModelId kModel{0};

Profile WithSteps(int models, int steps) {
  Profile profile;
  for (int i = 0; i < models; ++i) profile.models.Add({.name = std::to_string(i)});
  for (int i = 0; i < steps; ++i) {
    profile.steps.Add({.model = static_cast<ModelId>(i % models),
                       .name = "m/" + std::to_string(i) + "/step",
                       .type = "If",
                       .waits = i == 5});
  }
  return profile;
}

TEST(Accounting, NestedStepsCountTheirOwnTimeOnce) {
  Profile profile = WithSteps(1, 3);
  TimelineBuilder builder(profile);
  auto& lane = builder.AddLane(1);
  lane.BeginRun(Nanos(0), kModel, kNoName, Run::Mark::kNone);
  lane.BeginStep(Nanos(10), StepId{0});
  lane.BeginStep(Nanos(20), StepId{1});
  lane.NextStep(Nanos(50), StepId{2});
  lane.EndStep(Nanos(55), StepId{2});
  lane.EndStep(Nanos(90), StepId{0});
  lane.EndRun(Nanos(100), kModel);
  EXPECT_EQ(builder.Finish().unpaired, 0U);

  const Report report = BuildReports(profile, {})->front();
  EXPECT_EQ(report.accounting.unmapped, Nanos(80));
  EXPECT_EQ(report.accounting.outside_steps, Nanos(20));
  EXPECT_EQ(report.rows.at(0).host, Nanos(45));
  EXPECT_EQ(report.rows.at(0).inclusive, Nanos(80));
  EXPECT_EQ(report.rows.at(1).host, Nanos(30));
  EXPECT_EQ(BuildReports(profile, {.by = Grouping::kType})->front().rows.at(0).inclusive,
            Nanos(80));
}

TEST(Accounting, ParallelStepsShowAsOverlap) {
  Profile profile = WithSteps(1, 2);
  TimelineBuilder builder(profile);
  auto& main = builder.AddLane(1);
  auto& worker = builder.AddLane(1);
  worker.SetThread(2);
  worker.BeginStep(Nanos(40), StepId{1});
  worker.EndStep(Nanos(90), StepId{1});
  main.BeginRun(Nanos(0), kModel, kNoName, Run::Mark::kNone);
  main.BeginStep(Nanos(10), StepId{0});
  main.EndStep(Nanos(60), StepId{0});
  main.EndRun(Nanos(100), kModel);
  builder.Finish();

  const Accounting account = BuildReports(profile, {})->front().accounting;
  EXPECT_EQ(account.unmapped, Nanos(100));
  EXPECT_EQ(account.overlap, Nanos(20));
  EXPECT_EQ(account.outside_steps, Nanos(20));
}

TEST(Accounting, AStepOnTheEdgeOfARunByACoarseClockIsNoPartOfIt) {
  Profile profile = WithSteps(1, 1);
  TimelineBuilder builder(profile);
  auto& lane = builder.AddLane(1);
  lane.BeginStep(Nanos(10), StepId{0});
  lane.EndStep(Nanos(10), StepId{0});
  lane.BeginRun(Nanos(10), kModel, kNoName, Run::Mark::kNone);
  lane.EndRun(Nanos(20), kModel);
  builder.Finish();
  EXPECT_EQ(profile.held.executions.run[0], kNoRun);
}

// Mostly well-nested, with lost ends, stray ends and gaps mixed in.
void AddRandomEvents(TimelineBuilder::Lane& lane, std::mt19937& random, bool with_runs) {
  Nanos time{};
  std::vector<int> open;  // A step, or ~model for a run.
  for (int i = 0; i < 120; ++i) {
    time += Nanos(random() % 20);
    const unsigned choice = random() % 100;
    if (choice < 2) {
      lane.Gap();
    } else if (choice < 4) {
      lane.EndStep(time, static_cast<StepId>(random() % 6));
    } else if (choice < 55 && !open.empty()) {
      if (choice > 5 && open.back() < 0) lane.EndRun(time, static_cast<ModelId>(~open.back()));
      if (choice > 5 && open.back() >= 0) lane.EndStep(time, static_cast<StepId>(open.back()));
      open.pop_back();
    } else if (with_runs && (open.empty() || choice > 95)) {
      open.push_back(~static_cast<int>(random() % 2));
      lane.BeginRun(time, static_cast<ModelId>(~open.back()), kNoName, Run::Mark::kNone);
    } else {
      open.push_back(static_cast<int>(random() % 6));
      lane.BeginStep(time, static_cast<StepId>(open.back()));
    }
  }
}

TEST(Accounting, AddsUpForAnyEventsInEveryGrouping) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Profile profile = WithSteps(2, 6);
    TimelineBuilder builder(profile);
    for (std::uint32_t thread = 0; thread <= seed % 3; ++thread) {
      auto& lane = builder.AddLane(1);
      lane.SetThread(thread);
      AddRandomEvents(lane, random, seed % 7 != 0 && thread != 1);
    }
    builder.Finish();
    for (const Grouping by : {Grouping::kLayer, Grouping::kType, Grouping::kModule}) {
      const Report report = BuildReports(profile, {.by = by})->front();
      const Accounting& a = report.accounting;
      EXPECT_EQ(a.wall, a.unmapped + a.wait + a.outside_steps - a.overlap);
      EXPECT_GE(std::min({a.unmapped, a.wait, a.outside_steps, a.overlap}), Nanos(0));
      Nanos in_rows{};
      for (const Row& row : report.rows) {
        EXPECT_GE(row.host, Nanos(0));
        in_rows += row.host + row.wait;
      }
      EXPECT_EQ(in_rows, a.unmapped + a.wait);
    }
  }
}

}  // namespace
}  // namespace opline
