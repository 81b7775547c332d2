#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/writer.h"
#include "recorder/clock.h"
#include "recorder/ring.h"
#include "recorder/time_filter.h"

namespace opline::recorder {

// At 5 million steps a second, the largest ring fills in 52 ms.
inline constexpr std::chrono::milliseconds kLookAtRingsEvery(4);

// Empties rings into a recording. It runs in the collector, or on a thread of the recorded process.
class Drain {
 public:
  // `longest_wait` is what can be lost if the process of the drain itself is killed. Each chunk has
  // a fixed cost, so a longer one makes a smaller file. With a `window`, it holds the chunks of
  // that last stretch and writes them only when asked.
  Drain(int fd, Nanos longest_wait, std::optional<Nanos> window = std::nullopt);

  // Keeps only the events of this period. Call it before the first ring is added.
  void Restrict(Period period) { period_ = period; }

  void AddRing(format::SourceId source, RingCursor cursor);
  void AddDescriptions(format::SourceId source, std::string_view encoded);
  void Describe(const format::Descriptions& descriptions);
  void AddEvents(format::SourceId source, std::string_view encoded);
  // Whole packets of Arm NN's protocol, which are stored as they are.
  void AddArmNnPackets(format::SourceId source, std::string_view packets);
  // Empties and frees the rings of a process that has ended.
  void RemoveSource(format::SourceId source);

  // Flushes only if a ring is filling or data has waited long, as the work takes a core from the
  // program being measured. While that is idle, it takes less to be due.
  void FlushIfDue(bool program_is_idle = false);
  void Flush();
  // Flushes, and with a window replaces the file's contents by it.
  void Save();
  void Finish();

  bool has_events() const { return has_events_; }

  const Status& status() const { return writer_.status(); }

 private:
  struct Stream {
    RingCursor cursor;
    format::SourceId source;
    std::uint32_t id;
    std::uint32_t sequence = 0;
    std::uint32_t thread = 0;
    bool broken = false;
    TimeFilter filter{};
  };

  void FlushDescriptions();
  void FlushArmNnPackets();
  void FlushStream(Stream& stream);
  void Write(format::ChunkKind kind, format::SourceId source, std::string_view payload);

  format::Writer writer_;
  TickConverter converter_;
  std::list<Stream> streams_;
  std::map<format::SourceId, std::string> descriptions_;
  std::map<format::SourceId, std::string> armnn_packets_;
  format::EventBlock block_;
  std::uint32_t next_stream_ = format::kReportedStream + 1;
  Nanos last_flush_ = MonotonicNow();
  bool has_events_ = false;

  Nanos longest_wait_;
  std::optional<Nanos> window_;
  std::optional<Period> period_;
  std::vector<format::PackedChunk> held_descriptions_;
  std::deque<std::pair<Nanos, format::PackedChunk>> held_events_;
};

}  // namespace opline::recorder
