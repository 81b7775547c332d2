#pragma once

#include "base/byte_stream.h"
#include "kit/import/packet_reader.h"
#include "profile/profile.h"

namespace opline {

struct ReplayOptions {
  MakePacketReader make_packet_reader = nullptr;
};

Result<Profile> ReadRecording(ByteStream& input, const ReplayOptions& options);

}  // namespace opline
