#include <gtest/gtest.h>

#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/abi/timeline.h"

namespace opline::armnn {
namespace {

using namespace std::string_literals;

class ArmNnCodec : public testing::TestWithParam<ByteOrder> {
 protected:
  Packet Framed(std::string bytes) {
    bytes_ = std::move(bytes);
    const Packet packet = **FirstPacket(bytes_, GetParam());
    EXPECT_EQ(packet.size(), bytes_.size());
    return packet;
  }

 private:
  std::string bytes_;
};

TEST_P(ArmNnCodec, MetadataGivesTheByteOrder) {
  const Metadata metadata{8192, 77, "product", "", "1.2", "process"};
  EXPECT_EQ(OrderOfStream(Encode(metadata, GetParam())), GetParam());
  EXPECT_EQ(*DecodeMetadata(Framed(Encode(metadata, GetParam()))), metadata);
}

TEST_P(ArmNnCodec, SelectionsAndCapturesOfEveryKind) {
  for (const Selection& selection : {Selection(), Selection{std::nullopt, 20'000, {1, 0x1234, 3}},
                                     Selection{1ULL << 40, 0, {9}}})
    EXPECT_EQ(*DecodeSelection(Framed(Encode(selection, GetParam()))), selection);
  for (const Kind kind : {Kind::kPeriodicCapture, Kind::kPreJobCapture, Kind::kPostJobCapture}) {
    const Capture capture{
        kind, 1ULL << 50, kind == Kind::kPeriodicCapture ? 0U : 5U, {{0x102, 0xFFFFFFFF}, {4, 1}}};
    EXPECT_EQ(*DecodeCapture(Framed(Encode(capture, GetParam()))), capture);
  }
}

TEST_P(ArmNnCodec, CounterDirectory) {
  const CounterDirectory directory = {{0, 0, "bus", "bytes", "moved", "B", "", "", false, 1},
                                      {1, 4, "cores", "busy", "share", "", "npu", "set", true, 0.5},
                                      {5, 5, "bus", "stalls", "waits", "", "npu", "", false, 2}};
  EXPECT_EQ(*DecodeCounterDirectory(Framed(Encode(directory, GetParam()))), directory);
}

TEST_P(ArmNnCodec, TimelineMessages) {
  const TimelineDirectory directory =
      *DecodeTimelineDirectory(Framed(EncodeTimelineDirectory(GetParam())));
  Writer sent(GetParam()), received(GetParam());
  for (const Message& message :
       {Message(Label{1, "four"}), Message(Entity{2}), Message(EventClass{3, 4}),
        Message(Relationship{Relationship::Type::kLabel, 5, 6, 7, 8}), Message(Event{9, 10, 11})})
    AppendMessage(message, sent);
  EXPECT_EQ(sent.bytes.size(), 24U + 12 + 20 + 40 + 24);
  EXPECT_TRUE(DecodeMessages(Framed(Frame(Kind::kTimelineMessages, GetParam(), sent.bytes)),
                             directory,
                             [&](const Message& message) { AppendMessage(message, received); }));
  EXPECT_EQ(received.bytes, sent.bytes);
}

INSTANTIATE_TEST_SUITE_P(BothOrders, ArmNnCodec,
                         testing::Values(ByteOrder::little, ByteOrder::big));

TEST(ArmNnBytes, AreTheProtocols) {
  EXPECT_EQ(Frame(Kind::kAcknowledge, ByteOrder::little), "\0\0\1\0\0\0\0\0"s);
  EXPECT_EQ(Encode(Selection{std::nullopt, 10'000, {4}}, ByteOrder::big),
            "\0\4\0\0\0\0\0\6\0\0\x27\x10\0\4"s);
  EXPECT_EQ(Writer(ByteOrder::little).String("name").bytes, "\5\0\0\0name\0\0\0\0"s);
  EXPECT_EQ(StaticGuid("name"), 0x909d3eebf6bfcd62);
}

}  // namespace
}  // namespace opline::armnn
