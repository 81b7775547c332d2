#include <gtest/gtest.h>

#include <random>

#include "base/proto.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/reader.h"
#include "format/writer.h"
#include "synthetic_recording.h"

namespace opline::format {
namespace {

const std::vector<std::pair<ChunkKind, std::string>> kChunks = {
    {ChunkKind::kDescriptions, "names"},
    {ChunkKind::kEvents, "first events"},
    {ChunkKind{99}, std::string(kSyncMarker)},
    {ChunkKind::kEvents, "last events"}};

std::string WriteSample() {
  return BytesOf([](int fd) {
    Writer writer(fd);
    for (const auto& [kind, payload] : kChunks) writer.Write(kind, 1, payload);
    writer.Finish();
  });
}

Result<Damage> Read(std::string bytes, std::vector<std::string>& payloads) {
  ByteStream input = ByteStream::FromBytes(std::move(bytes));
  return ReadChunks(input, [&](const Chunk& chunk) {
    if (chunk.kind != ChunkKind::kEnd) payloads.emplace_back(chunk.payload);
  });
}

TEST(Container, EveryPrefixYieldsTheChunksBeforeTheCut) {
  const std::string file = WriteSample();
  for (std::size_t size = 1; size <= file.size(); ++size) {
    std::vector<std::string> payloads;
    const auto damage = Read(file.substr(0, size), payloads);
    ASSERT_TRUE(damage) << size;
    EXPECT_EQ(damage->cut_off, size < file.size());
    EXPECT_EQ(damage->lost_chunks + damage->bad_spots, 0U) << size;
    for (std::size_t i = 0; i < payloads.size(); ++i) EXPECT_EQ(payloads[i], kChunks[i].second);
    EXPECT_TRUE(size < file.size() || payloads.size() == kChunks.size());
  }
}

TEST(Container, AFlippedByteLosesOneChunkAtMostAndNeverADescription) {
  const std::string file = WriteSample();
  for (std::size_t at = sizeof(FileHeader); at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] ^= 0x10;
    std::vector<std::string> payloads;
    const auto damage = Read(damaged, payloads);
    ASSERT_TRUE(damage);
    EXPECT_TRUE(damage->cut_off || damage->bad_spots == 1) << at;
    EXPECT_LE(damage->lost_chunks, 1U);
    EXPECT_EQ(payloads.size() + damage->lost_chunks, kChunks.size()) << at;
    EXPECT_EQ(std::count(payloads.begin(), payloads.end(), "names"), 1) << at;
  }
}

TEST(Container, RefusesANewerMajorVersion) {
  std::string file = WriteSample();
  file[kMagic.size()] = kMajorVersion + 1;
  std::vector<std::string> payloads;
  const auto damage = Read(file, payloads);
  ASSERT_FALSE(damage);
  EXPECT_EQ(damage.error().hint, "open it with a newer opline");
}

TEST(Events, AnySequenceRoundTrips) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    EventBlock block{.stream = 3, .sequence = 9, .thread = 77, .dropped = random()};
    for (std::size_t i = random() % 50; i > 0; --i) {
      const std::uint64_t time = random();
      block.events.push_back({static_cast<std::int64_t>(time >> (2 + random() % 62)),
                              static_cast<std::uint32_t>(random()),
                              static_cast<std::uint32_t>(random())});
    }
    EXPECT_EQ(DecodeEvents(EncodeEvents(block)), block);
  }
}

TEST(Descriptions, TellAScalarFromAnUnknownShape) {
  const Descriptions sent{.steps = {{.outputs = {{"scalar", {"int64", Shape()}},
                                                 {"unknown", {"", std::nullopt}},
                                                 {"open", {"bool", Shape{-1, 3}}}}}}};
  const Descriptions got = proto::Decode<Descriptions>(proto::Encode(sent)).value();
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(got.steps.at(0).outputs.at(i).type, sent.steps[0].outputs[i].type);
  }
}

TEST(Descriptions, SkipFieldsFromLaterVersions) {
  std::string bytes = proto::Encode(Descriptions{.names = {{1, "decode"}}});
  protozero::pbf_writer(bytes).add_string(500, "news");
  EXPECT_EQ(proto::Decode<Descriptions>(bytes).value().names.at(0).name, "decode");
  EXPECT_FALSE(proto::Decode<Descriptions>(bytes.substr(0, bytes.size() - 1)));
}

}  // namespace
}  // namespace opline::format
