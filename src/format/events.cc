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
  bool has_own_runs = false;

  static void Fields(auto& self, auto field) {
    field(1, self.stream), field(2, self.sequence), field(3, self.thread), field(4, self.dropped);
    field(5, self.tags), field(6, self.id_changes);
    field(7, self.interval_highs), field(8, self.interval_lows), field(9, self.arguments);
    field(10, self.has_own_runs);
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

[[gnu::noinline]] std::uint64_t TakeLongVarint(const char*& next, const char* end) {
  return protozero::decode_varint(&next, end);
}

// The cursor is copied, so that in the usual case of one byte it can stay in a register.
[[gnu::always_inline]] inline std::uint64_t TakeVarint(const char*& next, const char* end) {
  if (next != end && static_cast<signed char>(*next) >= 0) [[likely]]
    return static_cast<std::uint64_t>(*next++);
  const char* cursor = next;
  const std::uint64_t value = TakeLongVarint(cursor, end);
  next = cursor;
  return value;
}

}  // namespace

std::optional<EventDecoder> EventDecoder::Open(std::string_view payload, EventBlock& block) {
  const std::optional<Columns> columns = proto::Decode<Columns>(payload);
  if (!columns) return std::nullopt;
  block = {columns->stream,      columns->sequence, columns->thread, columns->dropped, {},
           columns->has_own_runs};
  EventDecoder decoder;
  decoder.tags_ = columns->tags;
  decoder.id_changes_ = columns->id_changes;
  decoder.interval_highs_ = columns->interval_highs;
  decoder.interval_lows_ = columns->interval_lows;
  decoder.arguments_ = columns->arguments;
  return decoder;
}

std::size_t EventDecoder::Read(std::span<Event> out) {
  if (is_malformed_) return 0;
  const char *tag = tags_.begin(), *change = id_changes_.begin(), *high = interval_highs_.begin(),
             *low = interval_lows_.begin(), *argument = arguments_.begin();
  std::uint64_t time = time_;
  std::uint32_t id = id_;
  std::size_t count = 0;
  try {
    for (; count < out.size() && tag != tags_.end(); ++count) {
      Event& event = out[count];
      event.id = id += static_cast<std::uint32_t>(
          protozero::decode_zigzag64(TakeVarint(change, id_changes_.end())));
      event.tag = static_cast<std::uint32_t>(TakeVarint(tag, tags_.end()));
      if (event.kind() == EventKind::kArgument) {
        event.time_ns = static_cast<std::int64_t>(TakeVarint(argument, arguments_.end()));
        continue;
      }
      if (low == interval_lows_.end()) throw protozero::end_of_buffer_exception();
      time += TakeVarint(high, interval_highs_.end()) << 8 | static_cast<std::uint8_t>(*low++);
      if (time >= kMaxTimeNs) throw protozero::varint_too_long_exception();
      event.time_ns = static_cast<std::int64_t>(time);
    }
  } catch (const protozero::exception&) {
    is_malformed_ = true;
    return count;
  }
  tags_ = {tag, tags_.end()};
  id_changes_ = {change, id_changes_.end()};
  interval_highs_ = {high, interval_highs_.end()};
  interval_lows_ = {low, interval_lows_.end()};
  arguments_ = {argument, arguments_.end()};
  time_ = time;
  id_ = id;
  return count;
}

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
                               arguments.view(), block.has_own_runs});
}

std::optional<EventBlock> DecodeEvents(std::string_view payload) {
  EventBlock block;
  std::optional<EventDecoder> decoder = EventDecoder::Open(payload, block);
  if (!decoder) return std::nullopt;
  std::array<Event, 256> some;
  while (const std::size_t count = decoder->Read(some))
    block.events.insert(block.events.end(), some.begin(), some.begin() + count);
  return decoder->is_malformed() ? std::nullopt : std::optional(std::move(block));
}

}  // namespace opline::format
