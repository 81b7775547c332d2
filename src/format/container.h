#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

// The framing of a .opline file. docs/format.md is the specification.
namespace opline::format {

static_assert(std::endian::native == std::endian::little, "headers are copied as they lie");

inline constexpr std::string_view kMagic{"\x89OPLINE\n", 8};
inline constexpr std::string_view kSyncMarker{"\xF5oplchk\x9C", 8};
inline constexpr std::uint16_t kMajorVersion = 1;
inline constexpr std::uint16_t kMinorVersion = 0;
inline constexpr std::size_t kMaxChunkBytes = std::size_t{256} << 20;

struct FileHeader {
  std::array<char, 8> magic;
  std::uint16_t major_version;
  std::uint16_t minor_version;
};

enum class ChunkKind : std::uint32_t {
  kDescriptions = 1,
  kEvents = 2,
  kEnd = 3,
  kArmNnPackets = 4,
  kProfilePiece = 5,
  kCatalogPiece = 6,
  kWindow = 7,
};

// Numbers the recorded processes from 1. Source 0 is the collector itself.
using SourceId = std::uint32_t;
inline constexpr SourceId kCollectorSource = 0;

struct ChunkHeader {
  std::array<char, 8> sync;
  ChunkKind kind;
  SourceId source;
  std::uint32_t serial;  // Counts chunks from 0. A second copy keeps the number of the first.
  std::uint32_t stored_size;
  std::uint32_t raw_size;
  std::uint32_t payload_checksum;
  std::uint32_t header_checksum;  // Of the members above.
};
static_assert(sizeof(FileHeader) == 12 && sizeof(ChunkHeader) == 36);

std::uint32_t Checksum(std::string_view bytes);
std::uint32_t HeaderChecksum(const ChunkHeader& header);

}  // namespace opline::format
