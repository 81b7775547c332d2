#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/byte_stream.h"
#include "base/rereadable.h"
#include "base/result.h"
#include "format/container.h"

struct ZSTD_DCtx_s;

namespace opline::format {

// Enough to read a chunk again.
struct ChunkLocation {
  std::uint64_t offset;  // Of its stored bytes.
  std::uint32_t stored_size;
  std::uint32_t raw_size;
  std::uint32_t checksum;
};

struct Chunk {
  ChunkKind kind;
  SourceId source;
  std::uint32_t serial;
  std::string_view payload;
  ChunkLocation location;
};

struct Damage {
  std::size_t bad_spots = 0;
  std::size_t lost_chunks = 0;  // Those of which no copy could be read.
  bool cut_off = false;
};

class Decompressor {
 public:
  Decompressor();
  // False if the bytes are not those that were stored.
  bool Unpack(const ChunkLocation& chunk, std::string_view stored, std::string& payload);

 private:
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
};

bool IsRecording(std::string_view first_bytes);
// Whether a new recording may take this path: no file is there, or an empty one, or a recording.
bool MayBeReplaced(const std::string& path);

// Hands over each sound chunk once, in file order, and steps over whatever is damaged.
Result<Damage> ReadChunks(ByteStream& input, const std::function<void(const Chunk&)>& on_chunk);

// Reads chunks that ReadChunks has handed over.
class ChunkRereader {
 public:
  explicit ChunkRereader(const Rereadable& file) : file_(file) {}
  Status Read(const ChunkLocation& chunk, std::string& payload);

 private:
  const Rereadable& file_;
  Decompressor decompressor_;
  std::string stored_;
};

}  // namespace opline::format
