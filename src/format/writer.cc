#include "format/writer.h"

#include <zstd.h>

#include <cstring>

#include "base/files.h"

namespace opline::format {

Writer::Writer(int fd) : fd_(fd), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  FileHeader header{{}, kMajorVersion, kMinorVersion};
  kMagic.copy(header.magic.data(), header.magic.size());
  Append({reinterpret_cast<const char*>(&header), sizeof(header)});
}

void Writer::Write(ChunkKind kind, SourceId source, std::string_view payload) {
  constexpr int kCompressionLevel = 1;
  if (!status_) return;
  if (payload.size() > kMaxChunkBytes) {
    status_ = Error{"a description is larger than the limit of 256 MiB"};
    return;
  }
  std::string chunk(sizeof(ChunkHeader) + ZSTD_compressBound(payload.size()), '\0');
  char* stored = chunk.data() + sizeof(ChunkHeader);
  const std::size_t size =
      ZSTD_compressCCtx(compressor_.get(), stored, chunk.size() - sizeof(ChunkHeader),
                        payload.data(), payload.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) {
    status_ = Error{ZSTD_getErrorName(size)};
    return;
  }
  ChunkHeader header{.sync = {},
                     .kind = kind,
                     .source = source,
                     .serial = next_serial_++,
                     .stored_size = static_cast<std::uint32_t>(size),
                     .raw_size = static_cast<std::uint32_t>(payload.size()),
                     .payload_checksum = Checksum({stored, size}),
                     .header_checksum = 0};
  kSyncMarker.copy(header.sync.data(), header.sync.size());
  header.header_checksum = HeaderChecksum(header);
  std::memcpy(chunk.data(), &header, sizeof(header));
  chunk.resize(sizeof(header) + size);

  // Another chunk goes between the two copies of a description, so one bad spot spares a copy.
  if (kind == ChunkKind::kEnd) Append(std::exchange(second_copy_, {}));
  Append(chunk);
  Append(std::exchange(second_copy_, {}));
  if (kind == ChunkKind::kDescriptions) second_copy_ = std::move(chunk);
}

void Writer::Append(std::string_view bytes) {
  if (status_) status_ = WriteAll(fd_, bytes);
}

}  // namespace opline::format
