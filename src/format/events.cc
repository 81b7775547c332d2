#include "format/events.h"

#include <memory>

#include "base/proto.h"
#include "base/units.h"

namespace opline::format {
namespace {

// Tags and ids repeat with every run and compress to nearly nothing once they are apart from the
// times. The low byte of an interval is mostly noise, so it too gets a column of its own.
// The columns are packed by the code below: this is the drain's inner loop.
struct Columns {
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;
  std::uint32_t thread = 0;
  std::uint64_t dropped = 0;
  std::string_view tags;
  std::string_view id_changes;
  std::string_view interval_highs;
  std::string_view interval_lows;
  std::string_view arguments;

  static void Fields(auto& self, auto field) {
    field(1, self.stream), field(2, self.sequence), field(3, self.thread), field(4, self.dropped);
    field(5, self.tags), field(6, self.id_changes);
    field(7, self.interval_highs), field(8, self.interval_lows), field(9, self.arguments);
  }
};

class ColumnWriter {
 public:
  // Room that is never written is never paged in.
  explicit ColumnWriter(std::size_t values)
      : bytes_(std::make_unique_for_overwrite<char[]>(values * protozero::max_varint_length)) {}

  void AddByte(std::uint64_t value) { *end_++ = static_cast<char>(value); }
  void AddVarint(std::uint64_t value) { end_ += protozero::add_varint_to_buffer(end_, value); }
  std::string_view view() const { return {bytes_.get(), end_}; }

 private:
  std::unique_ptr<char[]> bytes_;
  char* end_ = bytes_.get();
};

[[gnu::always_inline]] inline std::uint64_t TakeVarint(std::string_view& column) {
  const char* next = column.data();
  const std::uint64_t value = protozero::decode_varint(&next, column.data() + column.size());
  column.remove_prefix(static_cast<std::size_t>(next - column.data()));
  return value;
}

std::optional<EventBlock> Unpack(Columns columns) {
  EventBlock block{columns.stream, columns.sequence, columns.thread, columns.dropped};
  block.events.reserve(columns.interval_lows.size());
  std::uint64_t time = 0;
  std::uint32_t id = 0;
  while (!columns.tags.empty()) {
    id += static_cast<std::uint32_t>(protozero::decode_zigzag64(TakeVarint(columns.id_changes)));
    Event event{0, id, static_cast<std::uint32_t>(TakeVarint(columns.tags))};
    if (event.kind() == EventKind::kArgument) {
      event.time_ns = static_cast<std::int64_t>(TakeVarint(columns.arguments));
    } else {
      if (columns.interval_lows.empty()) return std::nullopt;
      time += TakeVarint(columns.interval_highs) << 8 |
              static_cast<std::uint8_t>(columns.interval_lows.front());
      columns.interval_lows.remove_prefix(1);
      if (time >= kMaxTimeNs) return std::nullopt;
      event.time_ns = static_cast<std::int64_t>(time);
    }
    block.events.push_back(event);
  }
  return block;
}

}  // namespace

std::string EncodeEvents(const EventBlock& block) {
  const std::size_t count = block.events.size();
  ColumnWriter tags(count), id_changes(count), highs(count), lows(count), arguments(count);
  std::int64_t id = 0;
  std::uint64_t time = 0;
  for (const Event event : block.events) {
    tags.AddVarint(event.tag);
    id_changes.AddVarint(protozero::encode_zigzag64(event.id - std::exchange(id, event.id)));
    const auto value = static_cast<std::uint64_t>(event.time_ns);
    if (event.kind() == EventKind::kArgument) {
      arguments.AddVarint(value);
    } else {
      const std::uint64_t interval = value - std::exchange(time, value);
      highs.AddVarint(interval >> 8);
      lows.AddByte(interval);
    }
  }
  return proto::Encode(Columns{block.stream, block.sequence, block.thread, block.dropped,
                               tags.view(), id_changes.view(), highs.view(), lows.view(),
                               arguments.view()});
}

std::optional<EventBlock> DecodeEvents(std::string_view payload) {
  const std::optional<Columns> columns = proto::Decode<Columns>(payload);
  try {
    return columns ? Unpack(*columns) : std::nullopt;
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
}

}  // namespace opline::format
