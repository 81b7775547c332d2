#include <fmt/core.h>

#include "runtimes/armnn/import/importer.h"
#include "runtimes/armnn/import/stream_reader.h"

namespace opline::armnn {

Result<Profile> ReadArmNnStream(ByteStream& input) {
  const std::optional<ByteOrder> order = OrderOfStream(input.Peek(kOpeningBytes));
  if (!order)
    return Error{"it does not begin with Arm NN's stream metadata",
                 "give the file that Arm NN wrote"};
  Profile profile;
  StreamReader reader(profile);
  const auto bad_packet = [&](const Error& error) {
    return Error{fmt::format("the packet at byte {} is damaged: {}", input.offset(), error.what),
                 fmt::format("capture it again, or keep what came before with 'head -c {}'",
                             input.offset())};
  };
  bool was_cut = false;
  while (!was_cut && !input.Peek(kHeaderBytes).empty()) {
    const Result<std::size_t> size = PacketSize(input.Peek(kHeaderBytes), *order);
    if (!size) return bad_packet(size.error());
    const std::optional<Packet> packet = *FirstPacket(input.Peek(*size), *order);
    was_cut = !packet;
    if (was_cut) break;
    if (const Status added = reader.Add(*packet); !added) return bad_packet(added.error());
    input.Skip(*size);
  }
  OPLINE_TRY(input.status());
  if (!reader.was_acknowledged()) {
    return was_cut ? Error{"it is cut off before its first data", "copy the whole file"}
                   : Error{"it holds only the program's greeting, which no server acknowledged",
                           "run the program under 'opline record --armnn', or set m_FileOnly"};
  }
  if (was_cut)
    profile.NoteLoss(fmt::format(
        "the stream is cut off, or a length is damaged, at byte {}: only whole runs are reported",
        input.offset()));
  TimelineBuilder timeline(profile);
  reader.FinishPackets(timeline.AddLane(0), was_cut, false);
  if (const auto left = timeline.Finish(); left.unpaired + left.tangled_runs > 0)
    profile.NoteLoss(
        "some runs or steps overlap in ways that cannot be untangled, and are left out");
  return profile;
}

}  // namespace opline::armnn
