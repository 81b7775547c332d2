#include "recorder/ring.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/reader.h"
#include "recorder/drain.h"

namespace opline::recorder {
namespace {

using format::EventKind;

class RingTest : public testing::Test {
 protected:
  RingTest() : ring_(*Ring::Create(kMinRingRecords, ClockKind::kCpuCounter, &ring_fd_)) {
    writer_.Attach(*ring_);
    drain_.AddRing(1, RingCursor(*Ring::Open(ring_fd_.get()), RingReader::kRecording));
  }

  void Push(std::uint32_t count) {
    for (; count > 0; --count, ++next_id_) {
      writer_.Write(format::Tag(EventKind::kStepBegin), next_id_);
    }
  }

  format::EventBlock ReadAll() {
    drain_.Finish();
    lseek(file_.get(), 0, SEEK_SET);
    ByteStream input = ByteStream::FromFd(std::move(file_));
    format::EventBlock all;
    EXPECT_TRUE(format::ReadChunks(input, [&](const format::Chunk& chunk) {
      if (chunk.kind != format::ChunkKind::kEvents) return;
      const format::EventBlock block = format::DecodeEvents(chunk.payload).value();
      all.events.insert(all.events.end(), block.events.begin(), block.events.end());
      all.dropped += block.dropped;
    }));
    return all;
  }

  UniqueFd file_{memfd_create("recording", 0)};
  Drain drain_{file_.get(), Nanos(0)};
  UniqueFd ring_fd_;
  std::shared_ptr<Ring> ring_;
  RingWriter writer_;
  std::uint32_t next_id_ = 1;
};

TEST_F(RingTest, KeepsOrderAcrossManyWraps) {
  for (int i = 0; i < 50; ++i) {
    Push(37);
    drain_.Flush();
  }
  const format::EventBlock all = ReadAll();
  ASSERT_EQ(all.events.size(), 50U * 37);
  for (std::size_t i = 0; i < all.events.size(); ++i) EXPECT_EQ(all.events[i].id, i + 1);
  EXPECT_EQ(all.dropped, 0U);
}

TEST_F(RingTest, CountsDropsExactlyAndMarksWhereTheyWere) {
  Push(100);
  drain_.Flush();
  Push(5);
  const format::EventBlock all = ReadAll();
  EXPECT_EQ(all.dropped, 100 - (kMinRingRecords - 1));
  ASSERT_EQ(all.events.size(), kMinRingRecords + 5);
  EXPECT_EQ(all.events[kMinRingRecords - 1].kind(), EventKind::kGap);
  EXPECT_EQ(all.events[kMinRingRecords].id, 101U);
}

TEST_F(RingTest, AnOverwrittenHeadEndsOnlyThatStream) {
  Push(3);
  drain_.Flush();
  ring_->header().head = 1 << 30;
  EXPECT_EQ(ReadAll().events.size(), 3U);
}

TEST(Drain, AWindowLetsGoOfRemovedModelsOnceTheirEventsAreGone) {
  const auto saved_models = [](Nanos window) {
    UniqueFd file(memfd_create("recording", 0));
    Drain drain(file.get(), Nanos(0), window);
    drain.AddDescriptions(1, 7, "removed");
    drain.AddDescriptions(1, 8, "kept");
    drain.RemoveModel(1, 7);
    drain.Flush();
    usleep(2000);
    drain.Finish();
    lseek(file.get(), 0, SEEK_SET);
    ByteStream input = ByteStream::FromFd(std::move(file));
    std::vector<std::string> payloads;
    EXPECT_TRUE(format::ReadChunks(input, [&](const format::Chunk& chunk) {
      if (chunk.source == 1) payloads.emplace_back(chunk.payload);
    }));
    return payloads;
  };
  EXPECT_EQ(saved_models(std::chrono::milliseconds(1)), std::vector<std::string>{"kept"});
  EXPECT_EQ(saved_models(std::chrono::hours(1)), (std::vector<std::string>{"removed", "kept"}));
}

TEST(Ring, RefusesMemoryThatCouldShrinkUnderTheReader) {
  const UniqueFd fd(memfd_create("unsealed", 0));
  ASSERT_EQ(ftruncate(fd.get(), sizeof(RingHeader) + 64 * sizeof(Record)), 0);
  ASSERT_EQ(write(fd.get(), &kRingLayout, sizeof(kRingLayout)), 4);
  EXPECT_FALSE(Ring::Open(fd.get()));
}

}  // namespace
}  // namespace opline::recorder
