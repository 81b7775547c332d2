#include "format/container.h"

#include <xxhash.h>

#include <cstddef>

namespace opline::format {

std::uint32_t Checksum(std::string_view bytes) { return XXH32(bytes.data(), bytes.size(), 0); }

std::uint32_t HeaderChecksum(const ChunkHeader& header) {
  return XXH32(&header, offsetof(ChunkHeader, header_checksum), 0);
}

}  // namespace opline::format
