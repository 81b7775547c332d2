// Every decoder of Arm NN's packets, in both byte orders. What decodes must survive re-encoding.
#include <cstdlib>

#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/abi/timeline.h"

namespace opline::armnn {
namespace {

template <typename Decode>
void RoundTrip(const Packet& packet, Decode decode) {
  const auto decoded = decode(packet);
  if (!decoded) return;
  const std::string encoded = Encode(*decoded, packet.order);
  const auto framed = FirstPacket(encoded, packet.order);
  if (!framed) return;  // Texts that shared their bytes may add up to more than a packet holds.
  const auto again = decode(**framed);
  if (!again || Encode(*again, packet.order) != encoded) std::abort();
}

void DecodeAll(std::string_view bytes, ByteOrder order) {
  TimelineDirectory directory;
  for (auto packet = FirstPacket(bytes, order); packet && *packet;
       packet = FirstPacket(bytes, order)) {
    RoundTrip(**packet, DecodeMetadata);
    RoundTrip(**packet, DecodeSelection);
    RoundTrip(**packet, DecodeCapture);
    RoundTrip(**packet, DecodeCounterDirectory);
    if (const auto declared = DecodeTimelineDirectory(**packet)) directory = *declared;
    (void)DecodeMessages(**packet, directory, [](const Message& /*message*/) {});
    bytes.remove_prefix((*packet)->size());
  }
}

}  // namespace
}  // namespace opline::armnn

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  for (const std::endian order : {std::endian::little, std::endian::big})
    opline::armnn::DecodeAll({data, size}, order);
  return 0;
}
