#pragma once

#include <map>
#include <optional>

#include "kit/import/packet_reader.h"
#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/import/entity_graph.h"

namespace opline::armnn {

// Reads what one client sent, from a file or from a recording.
class StreamReader final : public PacketReader {
 public:
  explicit StreamReader(Profile& profile) : profile_(profile) {}

  // The first must be the metadata.
  Status Add(const Packet& packet);
  Status AddPackets(std::string_view packets) override;
  void FinishPackets(TimelineBuilder::Lane& lane, bool was_cut, bool is_one_of_several) override;

  bool was_acknowledged() const { return was_acknowledged_; }

 private:
  struct Known {
    CounterRecord record;
    std::map<std::uint16_t, CounterId> ids{};  // By uid, once they are selected.
  };

  Status AddAll(std::string_view packets);
  Known* FindCounter(std::uint16_t uid);
  CounterId Use(Known& counter, std::uint16_t uid, bool selected = true);
  Status AddDirectory(const Packet& packet);
  Status AddCapture(const Packet& packet);

  Profile& profile_;
  std::optional<ByteOrder> order_;
  Metadata client_;
  bool was_acknowledged_ = false;
  TimelineDirectory directory_;
  EntityGraph graph_;
  std::map<std::uint16_t, Known> counters_;  // By their first uid.
  std::size_t unknown_packets_ = 0;
  std::size_t unknown_values_ = 0;
};

std::unique_ptr<PacketReader> MakeStreamReader(Profile& profile);

}  // namespace opline::armnn
