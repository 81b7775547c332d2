#pragma once

#include <map>
#include <optional>

#include "profile/timeline_builder.h"
#include "runtimes/armnn/abi/counter_directory.h"
#include "runtimes/armnn/import/entity_graph.h"

namespace opline::armnn {

// Reads what one client sent, from a file or from a recording.
class StreamReader {
 public:
  explicit StreamReader(Profile& profile) : profile_(profile) {}

  // The first must be the metadata.
  Status Add(const Packet& packet);
  // For any number of whole packets.
  Status AddAll(std::string_view packets);
  // `was_cut` if the stream is known to stop in the middle of things.
  void Finish(TimelineBuilder::Lane& lane, bool was_cut);
  // Call it where there are several clients, as they all have the same counters.
  void NameCountersAfterClient();

  bool was_acknowledged() const { return was_acknowledged_; }

 private:
  struct Known {
    CounterRecord record;
    std::map<std::uint16_t, CounterId> ids{};  // By uid, once they are selected.
  };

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

}  // namespace opline::armnn
