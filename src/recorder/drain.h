#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/writer.h"
#include "recorder/clock.h"
#include "recorder/ring.h"

namespace opline::recorder {

// Empties rings into a recording. It trusts nothing in a ring, which its process can overwrite.
class Drain {
 public:
  explicit Drain(int fd) : writer_(fd) {}

  void AddRing(format::SourceId source, Ring ring);
  void AddDescriptions(format::SourceId source, std::string_view encoded);
  void Describe(const format::Descriptions& descriptions);
  void AddEvents(format::SourceId source, std::string_view encoded);
  // Empties and frees the rings of a process that has ended.
  void RemoveSource(format::SourceId source);

  // Flushes only if a ring is filling or data has waited long, as the work takes a core from the
  // program being measured.
  void FlushIfDue();
  void Flush();
  void Finish();

  bool has_events() const { return has_events_; }
  const Status& status() const { return writer_.status(); }

 private:
  struct Stream {
    Ring ring;
    format::SourceId source;
    ClockKind clock;
    std::uint32_t id;
    std::uint32_t sequence = 0;
    std::uint32_t thread = 0;
    std::uint64_t tail = 0;
    std::uint64_t dropped = 0;
    std::int64_t latest_ns = 0;
    bool broken = false;

    std::uint64_t Waiting() const;
  };

  void FlushDescriptions();
  void FlushStream(Stream& stream);
  void WriteBlock(Stream& stream, std::uint64_t count, std::uint64_t dropped);

  format::Writer writer_;
  TickConverter converter_;
  std::vector<Stream> streams_;
  std::map<format::SourceId, std::string> descriptions_;
  format::EventBlock block_;
  std::uint32_t next_stream_ = format::kReportedStream + 1;
  Nanos last_flush_ = MonotonicNow();
  bool has_events_ = false;
};

}  // namespace opline::recorder
