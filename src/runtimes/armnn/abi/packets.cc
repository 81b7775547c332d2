#include "runtimes/armnn/abi/packets.h"

#include <sys/un.h>

#include <algorithm>
#include <array>

namespace opline::armnn {
namespace {

constexpr std::uint32_t kMagic = 0x45495434;
constexpr int kMajorShift = 22;
constexpr std::uint32_t kVersion = 1U << kMajorShift;
constexpr std::uint32_t kTimelineFamily = 1;

// In Arm NN's order.
constexpr std::array kAllKinds = {
    Kind::kMetadata,         Kind::kAcknowledge,        Kind::kCounterDirectory,
    Kind::kRequestDirectory, Kind::kPeriodicSelection,  Kind::kPerJobSelection,
    Kind::kActivateTimeline, Kind::kDeactivateTimeline, Kind::kPeriodicCapture,
    Kind::kPreJobCapture,    Kind::kPostJobCapture,     Kind::kTimelineDirectory,
    Kind::kTimelineMessages};

constexpr std::array kMetadataTexts = {&Metadata::product, &Metadata::hardware_version,
                                       &Metadata::software_version, &Metadata::process};

}  // namespace

std::string SocketName() {
  std::string name = "gatord_namespace";
  name.resize(sizeof(sockaddr_un::sun_path) - 1);
  return name;
}

std::optional<ByteOrder> OrderOfStream(std::string_view first_bytes) {
  for (const ByteOrder order : {ByteOrder::little, ByteOrder::big}) {
    Reader reader(first_bytes, order);
    const Kind kind{reader.U32()};
    reader.U32();
    if (kind == Kind::kMetadata && reader.U32() == kMagic) return order;
  }
  return std::nullopt;
}

Result<std::size_t> PacketSize(std::string_view bytes, ByteOrder order) {
  if (bytes.size() < kHeaderBytes) return kHeaderBytes;
  Reader reader(bytes, order);
  const bool is_timeline = reader.U32() >> 26 == kTimelineFamily;
  // The bit above a timeline packet's length is a flag.
  const std::size_t length = reader.U32() & ~(is_timeline ? 1U << 24 : 0);
  if (length <= kMaxBodyBytes) return kHeaderBytes + length;
  return Error{"it claims " + std::to_string(length) + " bytes, and the limit is 16 MiB"};
}

Result<std::optional<Packet>> FirstPacket(std::string_view bytes, ByteOrder order) {
  OPLINE_LET(size, PacketSize(bytes, order));
  if (bytes.size() < size) return std::optional<Packet>();
  return std::optional(Packet{Kind{Reader(bytes, order).U32()},
                              bytes.substr(kHeaderBytes, size - kHeaderBytes), order});
}

std::string Frame(Kind kind, ByteOrder order, std::string_view body) {
  return Writer(order).U32(static_cast<std::uint32_t>(kind)).U32(body.size()).Raw(body).bytes;
}

std::string Encode(const Metadata& metadata, ByteOrder order) {
  constexpr std::size_t kFixedBytes = 40;
  Writer body(order);
  body.U32(kMagic).U32(kVersion).U32(metadata.largest_packet).U32(metadata.pid);
  std::string texts;
  for (const auto member : kMetadataTexts) {
    body.U32(kFixedBytes + texts.size());
    texts += metadata.*member + '\0';
  }
  body.U32(kFixedBytes + texts.size()).U32(0).Raw(texts).U32(kAllKinds.size() << 16);
  for (const Kind kind : kAllKinds) body.U32(static_cast<std::uint32_t>(kind)).U32(kVersion);
  return Frame(Kind::kMetadata, order, body.bytes);
}

Result<Metadata> DecodeMetadata(const Packet& packet) {
  const auto check_version = [](Reader& reader) {
    const std::uint32_t major = reader.U32() >> kMajorShift;
    if (major != 1)
      reader.Fail("it speaks version " + std::to_string(major) +
                  " of the protocol, and opline knows version 1");
  };
  Reader reader = packet.reader();
  if (reader.U32() != kMagic) reader.Fail("its magic number is wrong");
  check_version(reader);
  Metadata metadata{.largest_packet = reader.U32(), .pid = reader.U32()};
  for (const auto member : kMetadataTexts) {
    const std::uint32_t offset = reader.U32();
    const std::size_t next = reader.position();
    reader.Seek(offset);
    metadata.*member = reader.ZeroTerminated();
    reader.Seek(next);
  }
  reader.Seek(reader.U32());
  for (std::uint32_t entries = reader.U32() >> 16; entries > 0 && reader.status(); --entries) {
    const Kind kind{reader.U32()};
    if (std::find(kAllKinds.begin(), kAllKinds.end(), kind) != kAllKinds.end()) {
      check_version(reader);
    } else {
      reader.U32();
    }
  }
  OPLINE_TRY(reader.status());
  return metadata;
}

std::string Encode(const Selection& selection, ByteOrder order) {
  Writer body(order);
  selection.job ? body.U64(*selection.job) : body.U32(selection.period_us);
  for (const std::uint16_t uid : selection.uids) body.U16(uid);
  return Frame(selection.job ? Kind::kPerJobSelection : Kind::kPeriodicSelection, order,
               body.bytes);
}

Result<Selection> DecodeSelection(const Packet& packet) {
  Reader reader = packet.reader();
  Selection selection;
  if (packet.kind == Kind::kPerJobSelection) {
    selection.job = reader.more() ? reader.U64() : 0;
  } else if (reader.more()) {
    selection.period_us = reader.U32();
  }
  while (reader.more()) selection.uids.push_back(reader.U16());
  OPLINE_TRY(reader.status());
  return selection;
}

std::string Encode(const Capture& capture, ByteOrder order) {
  Writer body(order);
  body.U64(capture.time_ns);
  if (capture.kind != Kind::kPeriodicCapture) body.U64(capture.job);
  for (const auto& [uid, value] : capture.values) body.U16(uid).U32(value);
  return Frame(capture.kind, order, body.bytes);
}

Result<Capture> DecodeCapture(const Packet& packet) {
  Reader reader = packet.reader();
  Capture capture{.kind = packet.kind, .time_ns = reader.U64()};
  if (packet.kind != Kind::kPeriodicCapture) capture.job = reader.U64();
  while (reader.more()) capture.values.push_back({reader.U16(), reader.U32()});
  OPLINE_TRY(reader.status());
  return capture;
}

}  // namespace opline::armnn
