#pragma once

#include <functional>
#include <string_view>

#include "base/byte_stream.h"
#include "base/result.h"
#include "format/container.h"

namespace opline::format {

struct Chunk {
  ChunkKind kind;
  SourceId source;
  std::uint32_t serial;
  std::string_view payload;
};

struct Damage {
  std::size_t bad_spots = 0;
  std::size_t lost_chunks = 0;  // Those of which no copy could be read.
  bool cut_off = false;
};

bool IsRecording(std::string_view first_bytes);
// Whether a new recording may take this path: no file is there, or an empty one, or a recording.
bool MayBeReplaced(const std::string& path);

// Hands over each sound chunk once, in file order, and steps over whatever is damaged.
Result<Damage> ReadChunks(ByteStream& input, const std::function<void(const Chunk&)>& on_chunk);

}  // namespace opline::format
