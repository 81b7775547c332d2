#include "runtimes/armnn/abi/timeline.h"

#include <array>

namespace opline::armnn {
namespace {

constexpr std::uint64_t kStreamVersion = 4;
constexpr std::size_t kGuidBytes = 8;

// Name, display name, types and arguments.
constexpr std::array<std::array<std::string_view, 4>, 5> kDeclarations = {{
    {"declareLabel", "declare label", "ps", "guid,value"},
    {"declareEntity", "declare entity", "p", "guid"},
    {"declareEventClass", "declare event class", "pp", "guid,nameGuid"},
    {"declareRelationship", "declare relationship", "Ipppp",
     "relationshipType,relationshipGuid,headGuid,tailGuid,attributeGuid"},
    {"declareEvent", "declare event", "@tp", "timestamp,threadId,eventGuid"},
}};

void SkipMessage(std::uint32_t id, const TimelineDirectory& directory, Reader& reader) {
  const auto types = directory.types.find(id);
  if (types == directory.types.end())
    return reader.Fail("it has a message of the undeclared kind " + std::to_string(id));
  for (const char type : types->second) {
    if (type == 's') {
      reader.String();
    } else if (type == 't') {
      reader.Number(directory.thread_bytes);
    } else {
      reader.Number(type == 'i' || type == 'I' ? 4 : 8);
    }
    if (!reader.status()) return;
  }
}

struct MessageWriter {
  void operator()(const Label& label) const { body.U64(label.guid).String(label.text); }
  void operator()(const Entity& entity) const { body.U64(entity.guid); }
  void operator()(const EventClass& type) const { body.U64(type.guid).U64(type.name); }
  void operator()(const Relationship& link) const {
    body.U32(static_cast<std::uint32_t>(link.type))
        .U64(link.guid)
        .U64(link.head)
        .U64(link.tail)
        .U64(link.attribute);
  }
  void operator()(const Event& event) const {
    body.U64(event.time_ns).U32(event.thread).U64(event.guid);
  }

  Writer& body;
};

}  // namespace

std::string EncodeTimelineDirectory(ByteOrder order) {
  Writer body(order);
  body.Number(kStreamVersion, 1)
      .Number(kGuidBytes, 1)
      .Number(TimelineDirectory().thread_bytes, 1)
      .U32(kDeclarations.size());
  for (std::size_t id = 0; id < kDeclarations.size(); ++id) {
    body.U32(id);
    for (const std::string_view text : kDeclarations[id]) body.String(text);
  }
  return Frame(Kind::kTimelineDirectory, order, body.bytes);
}

Result<TimelineDirectory> DecodeTimelineDirectory(const Packet& packet) {
  // Arm NN's length leaves out the count, so its last text arrives without its last word.
  const std::string whole = std::string(packet.body) + std::string(4, '\0');
  Reader reader(whole, packet.order);
  TimelineDirectory directory;
  reader.Number(1);
  if (reader.Number(1) != kGuidBytes) reader.Fail("its GUIDs are not 8 bytes long");
  directory.thread_bytes = reader.Number(1);
  if (directory.thread_bytes != 4 && directory.thread_bytes != 8)
    reader.Fail("its thread ids are neither 4 nor 8 bytes long");
  for (std::uint32_t count = reader.U32(); count > 0 && reader.status(); --count) {
    const std::uint32_t id = reader.U32();
    reader.String();
    reader.String();
    const std::string_view types = directory.types[id] = reader.String();
    reader.String();
    if (id < kDeclarations.size() && types != kDeclarations[id][2])
      reader.Fail("it declares message " + std::to_string(id) + " with other fields");
  }
  OPLINE_TRY(reader.status());
  return directory;
}

void AppendMessage(const Message& message, Writer& body) {
  std::visit(MessageWriter{body.U32(message.index())}, message);
}

Status DecodeMessages(const Packet& packet, const TimelineDirectory& directory,
                      const std::function<void(const Message&)>& visit) {
  Reader reader = packet.reader();
  const auto found = [&](const Message& message) {
    if (reader.status()) visit(message);
  };
  while (reader.more()) {
    switch (const std::uint32_t id = reader.U32()) {
      case 0:
        found(Label{reader.U64(), reader.String()});
        break;
      case 1:
        found(Entity{reader.U64()});
        break;
      case 2:
        found(EventClass{reader.U64(), reader.U64()});
        break;
      case 3:
        found(Relationship{Relationship::Type{reader.U32()}, reader.U64(), reader.U64(),
                           reader.U64(), reader.U64()});
        break;
      case 4:
        found(Event{reader.U64(), reader.Number(directory.thread_bytes), reader.U64()});
        break;
      default:
        SkipMessage(id, directory, reader);
    }
  }
  return reader.status();
}

// With libstdc++ this is the very hash that Arm NN uses.
Guid StaticGuid(std::string_view text) {
  return std::hash<std::string_view>()(text) | Guid{1} << 63;
}

}  // namespace opline::armnn
