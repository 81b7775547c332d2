// Reading a recording by windows: what lies far apart in it must still find each other.
#include <gtest/gtest.h>

#include <filesystem>

#include "analysis/diff/counted_runs.h"
#include "app/load.h"
#include "exporters/opline/recording.h"
#include "rendering.h"
#include "synthetic_recording.h"

namespace opline {
namespace {

using enum format::EventKind;

Profile LoadInWindowsOf(std::size_t size, ByteStream input) {
  Result<Profile> profile = LoadProfile(input, "synthetic");
  EXPECT_TRUE(profile) << profile.error().what;
  if (profile) profile->window_size = size;
  return profile ? std::move(*profile) : Profile();
}

std::vector<std::string> EveryReport(const Profile& profile) {
  std::vector<std::string> texts;
  for (int by = 0; by <= static_cast<int>(Grouping::kRole); ++by) {
    for (const char* format : {"json", "table"})
      texts.push_back(Rendered(profile, format, {.by = static_cast<Grouping>(by)}));
  }
  for (const char* format : {"folded", "html", "chrome", "acl-json"})
    texts.push_back(Rendered(profile, format));
  return texts;
}

void ExpectTheSameInAnyWindows(const std::function<ByteStream()>& open) {
  const std::vector<std::string> usual = EveryReport(LoadInWindowsOf(Window::kUsualSize, open()));
  for (const std::size_t size : {1, 7, 100}) {
    const std::vector<std::string> other = EveryReport(LoadInWindowsOf(size, open()));
    for (std::size_t i = 0; i < usual.size(); ++i)
      ASSERT_EQ(other[i], usual[i]) << size << " " << i;
  }
}

TEST(Windows, DoNotShowInTheReportsOfPinnedRecordings) {
  int recordings = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(OPLINE_PINNED)) {
    if (file.path().extension() != ".opline") continue;
    SCOPED_TRACE(file.path());
    ExpectTheSameInAnyWindows([&] { return std::move(*ByteStream::Open(file.path())); });
    ++recordings;
  }
  EXPECT_GE(recordings, 10);
}

TEST(Windows, DoNotShowInTheReportsOfAnyRecording) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    const SyntheticRecording made(seed);
    ExpectTheSameInAnyWindows([&] { return ByteStream::FromBytes(made.bytes); });
  }
}

// One process with two steps. Each thread's events lie together in the file, the last thread's
// first.
class Script {
 public:
  static constexpr std::uint32_t kModel = 1, kA = 2, kB = 3, kWork = 4, kUnit = 5;

  void Add(std::uint32_t thread, std::int64_t time, format::EventKind kind, std::uint32_t id = 0,
           std::initializer_list<std::int64_t> arguments = {}, std::uint32_t detail = 0) {
    for (const std::int64_t value : arguments)
      threads_[thread].push_back({value, id, format::Tag(kArgument)});
    threads_[thread].push_back({time, id, format::Tag(kind, detail)});
  }
  void Step(std::uint32_t thread, std::uint32_t step, std::int64_t begin, std::int64_t end) {
    Add(thread, begin, kStepBegin, step);
    Add(thread, end, kStepEnd, step);
  }

  Profile Load(std::size_t window_size = Window::kUsualSize) const {
    const format::Descriptions descriptions{.models = {{kModel, "model"}},
                                            .steps = {{.id = kA, .model = kModel, .name = "m/a"},
                                                      {.id = kB, .model = kModel, .name = "m/b"}},
                                            .properties = {{0, "warmup", "0"}},
                                            .names = {{kWork, "work"}, {kUnit, "unit"}}};
    return LoadInWindowsOf(window_size, ByteStream::FromBytes(BytesOf([&](int fd) {
                             format::Writer writer(fd);
                             writer.Write(format::ChunkKind::kDescriptions, 1,
                                          proto::Encode(descriptions));
                             for (const auto& [thread, events] : threads_)
                               writer.Write(format::ChunkKind::kEvents, 1,
                                            format::EncodeEvents({thread, 0, thread, 0, events}));
                             writer.Finish();
                           })));
  }

 private:
  std::map<std::uint32_t, std::vector<format::Event>, std::greater<>> threads_;
};

Report FirstReport(const Profile& profile,
                   const ReportOptions& options = {.sort = SortKey::kName}) {
  return BuildReports(profile, options)->front();
}

TEST(Replay, FindsATokenThatIsUsedAfterManyOthers) {
  constexpr std::uint32_t kTokens = 200'000;
  Script script;
  std::int64_t now = 0;
  for (std::uint32_t run = 0; run < 2; ++run) {
    script.Add(1, ++now, kRunBegin, Script::kModel);
    script.Add(1, ++now, kStepBegin, Script::kA + run);
    for (std::uint32_t token = 1 + run; token <= 1 + run * kTokens; ++token)
      script.Add(1, ++now, kToken, token, {}, run == 0 ? 1 : 0);
    script.Add(1, ++now, kStepEnd, Script::kA + run);
    script.Add(1, ++now, kRunEnd, Script::kModel);
  }
  script.Add(2, ++now, kDeviceKernel, Script::kWork, {1, Script::kUnit, 0, 700});
  const Profile profile = script.Load();
  const Report report = FirstReport(profile);
  EXPECT_EQ(report.warnings, std::vector<std::string>());
  EXPECT_EQ(report.rows.at(0).device, Nanos(700));
  EXPECT_EQ(report.rows.at(0).per_run.value().max, 700);
  EXPECT_EQ(report.rows.at(1).device, std::nullopt);
}

TEST(Replay, ChargesAWorkersAllocationToTheJobThatIsReportedLater) {
  Script script;
  script.Add(1, 10, kRunBegin, Script::kModel);
  script.Add(1, 20, kStepBegin, Script::kA);
  script.Add(2, 40, kAllocation, 0, {0x100, 64});
  script.Add(1, 90, kJob, Script::kWork, {Script::kUnit, 30, 2});
  script.Add(1, 90, kWorker, 2, {5, 50, 50});
  script.Add(2, 95, kAllocation, 0, {0x200, 1000});
  script.Add(1, 100, kStepEnd, Script::kA);
  script.Add(1, 110, kRunEnd, Script::kModel);
  const Profile profile = script.Load(1);
  EXPECT_EQ(FirstReport(profile).rows.at(0).allocated_bytes, 64U);
}

TEST(Replay, GivesEachOfTwoOverlappingRunsTheStepsOfThoseWhoEnteredIt) {
  Script script;
  script.Add(1, 0, kRunOpen, 7, {0, Script::kModel});
  script.Add(1, 5, kRunOpen, 8, {0, Script::kModel});
  for (const std::uint32_t worker : {2, 3}) {
    script.Add(worker, 10, kRunEnter, worker == 2 ? 7 : 8);
    script.Step(worker, Script::kA, 20, worker == 2 ? 30 : 60);
    script.Add(worker, 61, kRunLeave);
  }
  script.Add(2, 62, kRunEnter, 8);
  script.Step(2, Script::kB, 70, 200);  // It outlasts its run.
  script.Step(2, Script::kB, 210, 220);
  script.Add(2, 230, kRunLeave);
  script.Add(3, 80, kRunClose, 7);
  script.Add(3, 105, kRunClose, 8);
  const Profile profile = script.Load(2);
  const Report report = FirstReport(profile);
  EXPECT_EQ(report.accounting.wall, Nanos(180));
  EXPECT_EQ(report.accounting.outside_steps, Nanos(95));
  EXPECT_EQ(report.rows.at(0).per_run.value().min, 10);
  EXPECT_EQ(report.rows.at(0).per_run.value().max, 40);
  EXPECT_EQ(report.rows.at(1).host, Nanos(35));
  EXPECT_EQ(report.warnings,
            std::vector<std::string>{"1 step left out for beginning after the end of their run"});
}

TEST(Replay, CountsOverlapExactlyUnderAStepThatSpansManyWindows) {
  Script script;
  script.Add(1, 5003, kStepBegin, Script::kB);
  script.Add(1, 20'000, kStepEnd, Script::kB);
  for (std::int64_t begin = 0; begin < 10'000; begin += 10)
    script.Step(2, Script::kA, begin, begin + 5);
  for (const std::size_t size : {3, 4096}) {
    const Profile profile = script.Load(size);
    const Accounting account = FirstReport(profile).accounting;
    EXPECT_EQ(account.overlap, Nanos(2 + 499 * 5));
    EXPECT_EQ(account.outside_steps, Nanos(2500));
  }
}

// Past the limit of exact percentiles. Step B takes 1000 to 1999 ns, and runs in every other run.
class LongRecording : public testing::Test {
 protected:
  static constexpr std::int64_t kRuns = 20'000, kRepeats = 100;

  static void SetUpTestSuite() {
    Script script;
    std::int64_t now = 0;
    for (std::int64_t run = 0; run < kRuns; ++run) {
      script.Add(1, ++now, kRunBegin, Script::kModel);
      if (run % 2 == 0) {
        const std::int64_t begin = std::exchange(now, now + 1000 + run / 2 % 1000);
        script.Step(1, Script::kB, begin, now);
      }
      for (int i = 0; i < kRepeats; ++i) script.Add(1, now += 10, kStepNext, Script::kA);
      script.Add(1, now += 10, kStepEnd, Script::kA);
      script.Add(1, ++now, kRunEnd, Script::kModel);
    }
    profile = std::make_shared<Profile>(script.Load());
  }
  static void TearDownTestSuite() { profile.reset(); }

  static inline std::shared_ptr<const Profile> profile;
};

TEST_F(LongRecording, SaysThatItsPercentilesAreApproximateAndKeepsTheRestExact) {
  const Report report = FirstReport(*profile);
  const Report exact =
      FirstReport(*profile, {.sort = SortKey::kName, .run_detail = RunDetail::kEveryRun});
  EXPECT_TRUE(report.has_approximate_percentiles);
  EXPECT_FALSE(exact.has_approximate_percentiles);
  EXPECT_EQ(report.rows.at(0).calls, kRuns * kRepeats);
  EXPECT_EQ(report.rows.at(0).per_run.value().median, 1000);
  const Stats got = report.rows.at(1).per_run.value(), wanted = exact.rows.at(1).per_run.value();
  EXPECT_EQ(std::tuple(got.min, got.mean, got.max), std::tuple(0.0, 749.75, 1999.0));
  EXPECT_NEAR(got.stddev.value(), wanted.stddev.value(), 1e-6);
  EXPECT_NEAR(got.p90, wanted.p90, kBucketError * wanted.p90);
  EXPECT_NE(got.p90, wanted.p90);
}

TEST_F(LongRecording, IsComparedByTheSameRunsInEveryRow) {
  const CountedRuns runs = CountedRuns::Of(profile, {})->front();
  const std::vector<double> wall = runs.Latencies();
  const std::vector<double> in_steps = runs.TimesOf({"unmapped:m/a", "unmapped:m/b"});
  ASSERT_EQ(wall.size(), kRuns / runs.stride());
  for (std::size_t i = 0; i < wall.size(); ++i) ASSERT_EQ(wall[i], in_steps[i] + 11) << i;
}

TEST_F(LongRecording, GivesTheSameReportOnceConverted) {
  const std::string bytes = BytesOf([&](int fd) { EXPECT_TRUE(WriteRecording(*profile, fd)); });
  const Profile converted = LoadInWindowsOf(1, ByteStream::FromBytes(bytes));
  EXPECT_EQ(converted.held.executions.size(), 0U);
  EXPECT_EQ(Rendered(converted, "json"), Rendered(*profile, "json"));
}

}  // namespace
}  // namespace opline
