#include "format/events.h"

#include "base/proto.h"
#include "base/units.h"

namespace opline::format {
namespace {

// Tags and ids repeat with every run and compress to nearly nothing once they are apart from the
// times. The low byte of an interval is mostly noise, so it too gets a column of its own.
struct Columns {
  std::uint32_t stream = 0;
  std::uint32_t sequence = 0;
  std::uint32_t thread = 0;
  std::uint64_t dropped = 0;
  std::vector<std::uint32_t> tags;
  std::vector<std::int64_t> id_changes;
  std::vector<std::uint64_t> interval_highs;
  std::string interval_lows;
  std::vector<std::uint64_t> arguments;

  static void Fields(auto& self, auto field) {
    field(1, self.stream), field(2, self.sequence), field(3, self.thread), field(4, self.dropped);
    field(5, self.tags), field(6, self.id_changes);
    field(7, self.interval_highs), field(8, self.interval_lows), field(9, self.arguments);
  }
};

}  // namespace

std::string EncodeEvents(const EventBlock& block) {
  Columns columns{block.stream, block.sequence, block.thread, block.dropped};
  columns.tags.reserve(block.events.size());
  columns.id_changes.reserve(block.events.size());
  columns.interval_highs.reserve(block.events.size());
  columns.interval_lows.reserve(block.events.size());
  Event previous{};
  for (const Event& event : block.events) {
    columns.tags.push_back(event.tag);
    columns.id_changes.push_back(std::int64_t{event.id} - std::exchange(previous.id, event.id));
    const auto time = static_cast<std::uint64_t>(event.time_ns);
    if (event.kind() == EventKind::kArgument) {
      columns.arguments.push_back(time);
      continue;
    }
    const auto interval =
        time - static_cast<std::uint64_t>(std::exchange(previous.time_ns, event.time_ns));
    columns.interval_highs.push_back(interval >> 8);
    columns.interval_lows.push_back(static_cast<char>(interval & 0xFF));
  }
  return proto::Encode(columns);
}

std::optional<EventBlock> DecodeEvents(std::string_view payload) {
  const std::optional<Columns> columns = proto::Decode<Columns>(payload);
  if (!columns) return std::nullopt;
  const std::size_t count = columns->tags.size();
  const std::size_t timed = columns->interval_highs.size();
  if (columns->id_changes.size() != count || columns->interval_lows.size() != timed)
    return std::nullopt;
  EventBlock block{columns->stream, columns->sequence, columns->thread, columns->dropped};
  block.events.resize(count);
  std::uint64_t time = 0;
  std::uint32_t id = 0;
  for (std::size_t i = 0, arguments = 0; i < count; ++i) {
    Event& event = block.events[i];
    event.id = id += static_cast<std::uint32_t>(columns->id_changes[i]);
    event.tag = columns->tags[i];
    if (event.kind() == EventKind::kArgument) {
      if (arguments == columns->arguments.size()) return std::nullopt;
      event.time_ns = static_cast<std::int64_t>(columns->arguments[arguments++]);
      continue;
    }
    const std::size_t at = i - arguments;
    if (at == timed) return std::nullopt;
    time +=
        columns->interval_highs[at] << 8 | static_cast<std::uint8_t>(columns->interval_lows[at]);
    if (time >= kMaxTimeNs) return std::nullopt;
    event.time_ns = static_cast<std::int64_t>(time);
  }
  return block;
}

}  // namespace opline::format
