#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtimes/armnn/abi/bytes.h"

// Arm NN's profiling protocol. The client is the profiled program. docs/armnn.md has the outline.
namespace opline::armnn {

// Set to 1, it makes a program that uses the SDK a client of this protocol.
inline constexpr const char* kSdkVariable = "OPLINE_ARMNN";

// The whole of a packet's first word.
enum class Kind : std::uint32_t {
  kMetadata = 0x00000000,
  kAcknowledge = 0x00010000,
  kCounterDirectory = 0x00020000,
  kRequestDirectory = 0x00030000,
  kPeriodicSelection = 0x00040000,
  kPerJobSelection = 0x00050000,
  kActivateTimeline = 0x00060000,
  kDeactivateTimeline = 0x00070000,
  kTimelineDirectory = 0x04000000,
  kTimelineMessages = 0x04010000,
  kPeriodicCapture = 0x0C000000,
  kPreJobCapture = 0x0C080000,
  kPostJobCapture = 0x0C090000,
};

inline constexpr std::size_t kHeaderBytes = 8;
inline constexpr std::size_t kUsualPacketBytes = 4096;
inline constexpr std::size_t kMaxBodyBytes = 1 << 24;
// What it takes to recognise a stream: a header and the magic number.
inline constexpr std::size_t kOpeningBytes = 12;

// An abstract address, padded with zeros to its full length.
std::string SocketName();

struct Packet {
  Kind kind;
  std::string_view body;
  ByteOrder order;

  std::size_t size() const { return kHeaderBytes + body.size(); }
  Reader reader() const { return {body, order}; }
};

// Empty unless the bytes begin as a client's stream does.
std::optional<ByteOrder> OrderOfStream(std::string_view first_bytes);
// The size of the packet that the bytes begin with, which they need not hold all of. Given less
// than a header, the size of that.
Result<std::size_t> PacketSize(std::string_view bytes, ByteOrder order);
// Empty if it is not all there yet.
Result<std::optional<Packet>> FirstPacket(std::string_view bytes, ByteOrder order);
// The commands without a body need nothing more.
std::string Frame(Kind kind, ByteOrder order, std::string_view body = {});

struct Metadata {
  std::uint32_t largest_packet = kUsualPacketBytes;
  std::uint32_t pid = 0;
  std::string product;
  std::string hardware_version;
  std::string software_version;
  std::string process;
  bool operator==(const Metadata&) const = default;
};
std::string Encode(const Metadata& metadata, ByteOrder order);
Result<Metadata> DecodeMetadata(const Packet& packet);

// Periodic or per job. No counters, or a period of 0, stops the sampling.
struct Selection {
  std::optional<std::uint64_t> job;
  std::uint32_t period_us = 0;
  std::vector<std::uint16_t> uids;
  bool operator==(const Selection&) const = default;
};
std::string Encode(const Selection& selection, ByteOrder order);
Result<Selection> DecodeSelection(const Packet& packet);

struct Capture {
  Kind kind = Kind::kPeriodicCapture;
  std::uint64_t time_ns = 0;
  std::uint64_t job = 0;                                        // Unless it is periodic.
  std::vector<std::pair<std::uint16_t, std::uint32_t>> values;  // By uid.
  bool operator==(const Capture&) const = default;
};
std::string Encode(const Capture& capture, ByteOrder order);
Result<Capture> DecodeCapture(const Packet& packet);

}  // namespace opline::armnn
