#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "format/descriptions.h"
#include "format/events.h"
#include "format/history.h"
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

  // Tells of each change to the history from now on. Without a window, that history holds only
  // descriptions. Call it before the first source is added.
  void Publish(format::History::OnChange on_change) { on_change_ = std::move(on_change); }
  const format::History& history() const { return history_; }

  // It may add to each stretch of a ring's events.
  using Amend = std::function<void(std::vector<format::Event>& events)>;
  void AddRing(format::SourceId source, RingCursor cursor, Amend amend = nullptr);
  // What the collector has seen of the process from outside: kLoadStream or kSampleStream.
  void AddWatched(format::SourceId source, std::uint32_t stream,
                  const std::vector<format::Event>& events);
  // `model` is the one that they will be removed with, or 0.
  void AddDescriptions(format::SourceId source, std::uint32_t model, std::string_view encoded);
  // The history drops its descriptions once it has dropped its events.
  void RemoveModel(format::SourceId source, std::uint32_t model);
  void Describe(const format::Descriptions& descriptions);
  void AddEvents(format::SourceId source, std::string_view encoded);
  // Whole packets of a runtime's own protocol, which are stored as they are.
  void AddPackets(format::SourceId source, std::string_view packets);
  // Empties and frees the rings of a process that has ended.
  void RemoveSource(format::SourceId source);

  // Flushes only if a ring is filling or data has waited long, as the work takes a core from the
  // program being measured. While that is idle, it takes less to be due.
  void FlushIfDue(bool program_is_idle = false);
  void Flush();
  // Flushes, and with a window writes that out as a whole recording.
  void Save();
  void Finish();
  // The next Save of a window goes to this file.
  void StartOver(int fd) { writer_.StartOver(fd); }

  // What the recording holds so far.
  struct Content {
    bool has_events = false;
    bool has_runs = false;
    bool has_good_run = false;  // One that counts, and ended without failing.
  };
  Content content() const;

  const Status& status() const { return writer_.status(); }

 private:
  struct Stream {
    RingCursor cursor;
    format::SourceId source;
    std::uint32_t id;
    Amend amend;
    std::uint32_t sequence = 0;
    std::uint32_t thread = 0;
    bool broken = false;
    bool is_in_setup = false;
    bool has_own_runs = false;
    TimeFilter filter{};
  };

  using Owner = std::pair<format::SourceId, std::uint32_t>;  // With a model, or 0.

  bool has_history() const { return window_ || on_change_; }
  void Change(const format::History::Change& change);
  void FlushDescriptions();
  void FlushPackets();
  void FlushWatched();
  void FlushStream(Stream& stream);
  void WriteEvents(format::ChunkKind kind, format::SourceId source, std::string_view payload,
                   Content content);

  format::Writer writer_;
  TickConverter converter_;
  std::list<Stream> streams_;
  std::map<format::SourceId, std::string> for_file_;  // These two are descriptions.
  std::map<Owner, std::string> for_history_;
  std::size_t waiting_bytes_ = 0;
  std::map<format::SourceId, std::string> packets_;
  std::map<std::pair<format::SourceId, std::uint32_t>, std::vector<format::Event>> watched_;
  format::EventBlock block_;
  std::uint32_t next_stream_ = format::kReportedStream + 1;
  Nanos last_flush_ = MonotonicNow();
  // When a chunk last had each part of a Content.
  Nanos events_at_{}, runs_at_{}, good_run_at_{};

  Nanos longest_wait_;
  std::optional<Nanos> window_;
  std::optional<Period> period_;
  format::History history_;
  format::History::OnChange on_change_;
  std::vector<Owner> just_removed_;  // Their last events may still be in the rings.
};

}  // namespace opline::recorder
