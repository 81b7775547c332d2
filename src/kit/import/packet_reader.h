#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "profile/timeline_builder.h"

namespace opline {

// Reads one connection's packets of a runtime's own protocol, which a recording stores undecoded.
class PacketReader {
 public:
  virtual ~PacketReader() = default;

  // Any number of whole packets. The error is a warning for the report: the rest is then left out.
  virtual Status AddPackets(std::string_view packets) = 0;
  // `was_cut` if the stream is known to stop in the middle of things.
  virtual void FinishPackets(TimelineBuilder::Lane& lane, bool was_cut, bool is_one_of_several) = 0;
};

using MakePacketReader = std::unique_ptr<PacketReader> (*)(Profile& profile);

}  // namespace opline
