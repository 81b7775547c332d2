#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "format/container.h"

struct ZSTD_CCtx_s;

namespace opline::format {

// Compressed, and ready but for its serial number.
struct PackedChunk {
  ChunkHeader header{};
  std::string stored;
};

// Appends chunks to a file that it does not own. After a failed write it writes nothing more, which
// leaves a recording that is merely cut off.
class Writer {
 public:
  explicit Writer(int fd);

  // If it fails, the chunk is empty. A failed write does not keep it from working.
  PackedChunk Pack(ChunkKind kind, SourceId source, std::string_view payload);
  void Write(const PackedChunk& chunk);
  void Write(ChunkKind kind, SourceId source, std::string_view payload) {
    Write(Pack(kind, source, payload));
  }
  // Begins the recording anew, in another file.
  void StartOver(int fd);
  // Marks the recording as whole.
  void Finish() { Write(ChunkKind::kEnd, kCollectorSource, {}); }
  const Status& status() const { return status_; }

 private:
  void WriteFileHeader();
  void Append(std::string_view bytes);

  int fd_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::uint32_t next_serial_ = 0;
  std::string second_copy_;
  Status status_;
};

}  // namespace opline::format
