// What holds for any recording, from its bytes to its report.
#include <gtest/gtest.h>

#include "analysis/diff/diff.h"
#include "app/load.h"
#include "exporters/exporter.h"
#include "exporters/opline/recording.h"
#include "format/reader.h"
#include "rendering.h"
#include "synthetic_recording.h"

namespace opline {
namespace {

Profile Load(std::string bytes) {
  ByteStream input = ByteStream::FromBytes(std::move(bytes));
  Result<Profile> profile = LoadProfile(input, "made up");
  EXPECT_TRUE(profile) << profile.error().what;
  return profile ? std::move(*profile) : Profile();
}

std::vector<format::EventBlock> BlocksIn(std::string bytes) {
  ByteStream input = ByteStream::FromBytes(std::move(bytes));
  std::vector<format::EventBlock> blocks;
  EXPECT_TRUE(format::ReadChunks(input, [&](const format::Chunk& chunk) {
    if (chunk.kind == format::ChunkKind::kEvents)
      blocks.push_back(format::DecodeEvents(chunk.payload).value());
  }));
  return blocks;
}

void ExpectToAddUp(const Profile& profile, Grouping by = Grouping::kLayer) {
  const Report report = BuildReports(profile, {.by = by})->front();
  const Accounting& a = report.accounting;
  const Nanos steps = a.layers + a.inserted + a.unmapped + a.wait;
  EXPECT_EQ(a.wall, steps + a.outside_steps - a.overlap);
  EXPECT_GE(std::min({a.layers, a.inserted, a.unmapped, a.wait, a.outside_steps, a.overlap}),
            Nanos(0));
  Nanos in_rows{};
  for (const Row& row : report.rows) in_rows += row.host + row.wait;
  EXPECT_EQ(in_rows, steps);
}

void ForSeeds(unsigned count, const auto& check) {
  for (unsigned seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(seed);
    check(SyntheticRecording(seed));
  }
}

TEST(AnyRecording, GivesBackItsEvents) {
  ForSeeds(100,
           [](const SyntheticRecording& made) { EXPECT_EQ(BlocksIn(made.bytes), made.blocks); });
}

TEST(AnyRecording, AddsUpInEveryGroupingOfSteps) {
  ForSeeds(100, [](const SyntheticRecording& made) {
    const Profile profile = Load(made.bytes);
    for (const Grouping by : {Grouping::kLayer, Grouping::kStep, Grouping::kType, Grouping::kModule,
                              Grouping::kBackend, Grouping::kRole})
      ExpectToAddUp(profile, by);
  });
}

TEST(AnyRecording, OpensWhereverItIsCut) {
  ForSeeds(2, [](const SyntheticRecording& made) {
    for (std::size_t size = 1; size < made.bytes.size(); ++size) {
      const Profile profile = Load(made.bytes.substr(0, size));
      ASSERT_FALSE(profile.complete) << size;
      if (size % 16 == 0) ExpectToAddUp(profile);
    }
  });
}

TEST(AnyRecording, LosesOneChunkAtMostToAFlippedByteAndSaysSo) {
  const SyntheticRecording made(1);
  const Profile whole = Load(made.bytes);
  for (std::size_t at = 0; at < made.bytes.size(); ++at) {
    if (at >= offsetof(format::FileHeader, major_version) && at < sizeof(format::FileHeader))
      continue;
    std::string damaged = made.bytes;
    damaged[at] ^= static_cast<char>(1 << at % 8);
    const std::vector<format::EventBlock> left = BlocksIn(damaged);
    ASSERT_GE(left.size() + 1, made.blocks.size()) << at;
    for (const format::EventBlock& block : left)
      ASSERT_EQ(std::count(made.blocks.begin(), made.blocks.end(), block), 1) << at;
    const Profile profile = Load(damaged);
    ASSERT_EQ(profile.models[ModelId()].name, whole.models[ModelId()].name) << at;
    ASSERT_TRUE(profile.warnings.back().starts_with("the recording is ")) << at;
  }
}

TEST(AnyRecording, GivesTheSameReportOnceConverted) {
  ForSeeds(50, [&](const SyntheticRecording& made) {
    const Profile profile = Load(made.bytes);
    const std::string bytes = BytesOf([&](int fd) { EXPECT_TRUE(WriteRecording(profile, fd)); });
    EXPECT_EQ(Rendered(Load(bytes), "json"), Rendered(profile, "json"));
  });
}

TEST(AnyRecording, IsTheSameAsItself) {
  int compared = 0;
  ForSeeds(100, [&](const SyntheticRecording& made) {
    const auto a = CountedRuns::Of(std::make_shared<Profile>(Load(made.bytes)), {});
    const auto b = CountedRuns::Of(std::make_shared<Profile>(Load(made.bytes)), {});
    if (!a || !b) return;  // It has no whole run.
    ++compared;
    const Compared both = *PairParts(*a, *b);
    const Diff diff = Compare(both, {.fail_on = 0});
    EXPECT_EQ(diff.wall().verdict, Verdict::kSame);
    EXPECT_EQ(diff.gate, Gate::kPassed);
    for (const DiffRow& row : diff.rows) EXPECT_EQ(row.change.verdict, Verdict::kSame);
  });
  EXPECT_GT(compared, 50);
}

}  // namespace
}  // namespace opline
