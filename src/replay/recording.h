#pragma once

#include "base/byte_stream.h"
#include "kit/import/packet_reader.h"
#include "profile/profile.h"

namespace opline {

struct ReplayOptions {
  MakePacketReader make_packet_reader = nullptr;
  // Where workers are pooled, its shapes stand for theirs.
  std::optional<std::size_t> leading_pid{};
};

// Surveys a recording for its runs and for what it describes. Its events stay in the file, which
// the profile keeps open.
Result<Profile> ReadRecording(ByteStream& input, const ReplayOptions& options);

}  // namespace opline
