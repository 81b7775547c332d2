// The findings that rest on times alone. The end-to-end tests have those that rest on a graph.
#include <gtest/gtest.h>

#include "analysis/report.h"
#include "synthetic_profile.h"

namespace opline {
namespace {

using namespace std::chrono_literals;
using Ids = std::vector<std::string>;

const std::vector<SyntheticStep> kTwoLayers = {{"Conv", 1000}, {"Conv", 1000}};

std::vector<Finding> FindingsOf(const std::shared_ptr<Profile>& profile) {
  return BuildReports(*profile, {})->front().findings;
}

Ids IdsOf(const std::shared_ptr<Profile>& profile) {
  Ids ids;
  for (const Finding& finding : FindingsOf(profile)) ids.push_back(finding.id);
  return ids;
}

// The first `steps` each have a job for two threads, of which the second does that part.
std::shared_ptr<Profile> WithJobs(std::uint32_t steps, double second_part) {
  auto profile = MakeUpProfile(kTwoLayers, 5);
  const Nanos second = std::chrono::duration_cast<Nanos>(1ms * second_part);
  for (const RunId run : profile->runs.ids()) {
    for (std::uint32_t step = 0; step < steps; ++step) {
      profile->held.jobs.push_back({.place = {StepId{step}, run},
                                    .threads = 2,
                                    .caller = 1,
                                    .duration = 1ms,
                                    .workers = {{1, {}, 1ms, 1ms}, {2, {}, second, second}}});
    }
  }
  return profile;
}

std::shared_ptr<Profile> WithKernels(Nanos each) {
  auto profile = MakeUpProfile(kTwoLayers, 5);
  for (const RunId run : profile->runs.ids()) {
    for (const StepId step : profile->steps.ids())
      profile->held.kernels.push_back({.place = {step, run}, .duration = each});
  }
  return profile;
}

TEST(Findings, BackendFallback) {
  const auto with = [](const char* backend, double microseconds) {
    return MakeUpProfile(
        {{"Conv", 1000, "CUDA"}, {"MemcpyToHost", 20, "CUDA"}, {"NonZero", microseconds, backend}},
        5);
  };
  const std::vector<Finding> findings = FindingsOf(with("CPU", 500));
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].id, "backend-fallback");
  EXPECT_EQ(findings[0].layers, std::vector{NodeId{2}});
  EXPECT_EQ(findings[0].message,
            "1 layer (NonZero) ran on CPU instead of CUDA, taking 500 µs (32.9%); copies between "
            "backends take 20.0 µs (1.3%).");
  EXPECT_EQ(IdsOf(with("CUDA", 500)), Ids());
  EXPECT_EQ(IdsOf(with("CPU", 5)), Ids());
  EXPECT_EQ(IdsOf(with("NEON", 500)), Ids());
  EXPECT_EQ(IdsOf(MakeUpProfile({{"Conv", 1000, "oneDNN"}, {"NonZero", 500, "CPU"}}, 5)), Ids());
}

TEST(Findings, UnevenThreads) {
  EXPECT_EQ(IdsOf(WithJobs(2, 0.1)), Ids{"uneven-threads"});
  EXPECT_NEAR(*FindingsOf(WithJobs(2, 0.1))[0].gain_ns, 900'000, 1);
  EXPECT_EQ(IdsOf(WithJobs(2, 0.9)), Ids());
}

TEST(Findings, IdleThreads) {
  EXPECT_EQ(IdsOf(WithJobs(1, 1)), Ids{"idle-threads"});
  EXPECT_EQ(IdsOf(WithJobs(2, 1)), Ids());
  EXPECT_EQ(IdsOf(WithJobs(0, 1)), Ids());
}

TEST(Findings, TheLargestGainComesFirst) {
  EXPECT_EQ(IdsOf(WithJobs(1, 0.2)), (Ids{"idle-threads", "uneven-threads"}));
}

TEST(Findings, LaunchBound) {
  EXPECT_EQ(IdsOf(WithKernels(50us)), Ids{"launch-bound"});
  EXPECT_EQ(IdsOf(WithKernels(900us)), Ids());
  EXPECT_EQ(IdsOf(MakeUpProfile(std::vector<SyntheticStep>(100, {"Add", 0.4}), 5)),
            Ids{"launch-bound"});
  EXPECT_EQ(IdsOf(MakeUpProfile(std::vector<SyntheticStep>(100, {"Add", 40}), 5)), Ids());
}

TEST(Findings, SlowFirstRun) {
  const auto first_takes = [](double times) {
    return MakeUpProfile(kTwoLayers, 5, [=](int run, std::size_t step) {
      return run == 0 && step == 1 ? times : 1;
    });
  };
  EXPECT_EQ(IdsOf(first_takes(100)), Ids{"slow-first-run"});
  EXPECT_EQ(FindingsOf(first_takes(100))[0].layers, std::vector{NodeId{1}});
  EXPECT_EQ(IdsOf(first_takes(3)), Ids());
}

TEST(Findings, AFirstRunUnderAnotherProfilerIsNotCalledSlow) {
  const auto profile = MakeUpProfile(std::vector<SyntheticStep>(2000, {"Add", 3}), 4,
                                     [](int run, std::size_t) { return run == 0 ? 8 : 1; });
  EXPECT_EQ(IdsOf(profile), Ids{"slow-first-run"});
  profile->runs[RunId{0}].slowed = true;
  EXPECT_EQ(IdsOf(profile), Ids());
}

TEST(Findings, PageFaultsAreNotBlamedOnTheMachine) {
  const auto with = [](std::uint32_t faults) {
    auto profile = MakeUpProfile(kTwoLayers, 40, [](int run, std::size_t) { return 1 + run % 2; });
    for (const RunId run : profile->runs.ids()) profile->runs[run].scheduling.page_faults = faults;
    return profile;
  };
  EXPECT_EQ(IdsOf(with(500)), Ids{"page-faults"});
  EXPECT_EQ(IdsOf(with(20)), Ids{"noisy-machine"});
}

TEST(Findings, NoisyMachine) {
  const auto every = [](int nth) {
    return MakeUpProfile(kTwoLayers, 40,
                         [=](int run, std::size_t) { return run % nth == 1 ? 1.6 : 1; });
  };
  EXPECT_EQ(IdsOf(every(2)), Ids{"noisy-machine"});
  EXPECT_EQ(IdsOf(every(10)), Ids());
  const auto by_length = every(2);
  const std::array lengths = {by_length->inputs.Add({{"x", {"", Shape{1}}}}),
                              by_length->inputs.Add({{"x", {"", Shape{2}}}})};
  for (const RunId run : by_length->runs.ids())
    by_length->runs[run].inputs = lengths[static_cast<int>(run) % 2];
  EXPECT_EQ(IdsOf(by_length), Ids());
}

}  // namespace
}  // namespace opline
