#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "runtimes/armnn/abi/packets.h"

// A timeline is a graph: entities, with labels and events tied to them by relationships.
namespace opline::armnn {

// Those of labels and event classes have the top bit set, and differ between builds of the client.
// The rest count from 0.
using Guid = std::uint64_t;

struct Label {
  Guid guid;
  std::string_view text;
};
struct Entity {
  Guid guid;
};
struct EventClass {
  Guid guid;
  Guid name;
};
struct Relationship {
  enum class Type : std::uint32_t { kRetention, kExecution, kData, kLabel };
  Type type;
  Guid guid;
  Guid head;
  Guid tail;
  Guid attribute;
};
struct Event {
  std::uint64_t time_ns;
  std::uint64_t thread;
  Guid guid;
};
// In the order of their ids.
using Message = std::variant<Label, Entity, EventClass, Relationship, Event>;

// Messages have no lengths, so one of an unknown kind can be skipped only by its list of types.
struct TimelineDirectory {
  std::size_t thread_bytes = 4;
  std::map<std::uint32_t, std::string> types;
};

std::string EncodeTimelineDirectory(ByteOrder order);
Result<TimelineDirectory> DecodeTimelineDirectory(const Packet& packet);

// For the directory above. A packet's body is any number of these.
void AppendMessage(const Message& message, Writer& body);
Status DecodeMessages(const Packet& packet, const TimelineDirectory& directory,
                      const std::function<void(const Message&)>& visit);

// The labels that Arm NN uses, and their GUIDs as its usual builds compute them.
namespace label {
inline constexpr std::string_view kName = "name", kType = "type", kIndex = "index",
                                  kBackend = "backendId", kChild = "child",
                                  kExecutionOf = "execution_of", kProcess = "processId",
                                  kLayer = "layer", kWorkload = "workload", kNetwork = "network",
                                  kConnection = "connection", kInference = "inference",
                                  kExecution = "workload_execution", kStart = "start_of_life",
                                  kEnd = "end_of_life";
// Ours. An index is "SUBGRAPH:POSITION".
inline constexpr std::string_view kOperator = "operator", kFuses = "fuses";
}  // namespace label

Guid StaticGuid(std::string_view text);

// The product that our own client announces. Unlike Arm NN's, its networks may have branches.
inline constexpr std::string_view kOwnProduct = "opline";

}  // namespace opline::armnn
