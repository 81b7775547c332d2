#include "format/writer.h"

#include <zstd.h>

#include "base/files.h"

namespace opline::format {

Writer::Writer(int fd) : fd_(fd), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  WriteFileHeader();
}

void Writer::WriteFileHeader() {
  FileHeader header{{}, kMajorVersion, kMinorVersion};
  kMagic.copy(header.magic.data(), header.magic.size());
  Append({reinterpret_cast<const char*>(&header), sizeof(header)});
}

void Writer::StartOver(int fd) {
  fd_ = fd;
  status_ = {};
  next_serial_ = 0;
  second_copy_.clear();
  WriteFileHeader();
}

PackedChunk Writer::Pack(ChunkKind kind, SourceId source, std::string_view payload) {
  constexpr int kCompressionLevel = 1;
  if (payload.size() > kMaxChunkBytes || !compressor_) {
    status_ =
        Error{compressor_ ? "a description is larger than the limit of 256 MiB" : "out of memory"};
    return {};
  }
  std::string stored(ZSTD_compressBound(payload.size()), '\0');
  const std::size_t size = ZSTD_compressCCtx(compressor_.get(), stored.data(), stored.size(),
                                             payload.data(), payload.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) {
    status_ = Error{ZSTD_getErrorName(size)};
    return {};
  }
  PackedChunk chunk{{.kind = kind,
                     .source = source,
                     .stored_size = static_cast<std::uint32_t>(size),
                     .raw_size = static_cast<std::uint32_t>(payload.size()),
                     .payload_checksum = Checksum({stored.data(), size})},
                    stored.substr(0, size)};
  kSyncMarker.copy(chunk.header.sync.data(), chunk.header.sync.size());
  return chunk;
}

void Writer::Write(const PackedChunk& chunk) {
  ChunkHeader header = chunk.header;
  header.serial = next_serial_++;
  header.header_checksum = HeaderChecksum(header);
  std::string bytes =
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + chunk.stored;
  // Another chunk goes between the two copies of a description, so one bad spot spares a copy.
  if (header.kind == ChunkKind::kEnd) Append(std::exchange(second_copy_, {}));
  Append(bytes);
  Append(std::exchange(second_copy_, {}));
  if (header.kind == ChunkKind::kDescriptions) second_copy_ = std::move(bytes);
}

void Writer::Append(std::string_view bytes) {
  if (status_) status_ = WriteAll(fd_, bytes);
}

}  // namespace opline::format
