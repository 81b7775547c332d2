#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "format/container.h"
#include "format/events.h"

namespace opline::replay {

struct EndedRun {
  format::SourceId source = 0;
  Nanos begin{};
  Nanos end{};
  bool is_first = false;  // Of its model in its process, as far as was seen.
};

// Finds where runs begin and end in blocks as they come. That says which blocks have to be kept,
// and which to read for a run. Warm-up and set-up are passed over.
class RunScanner {
 public:
  struct Block {
    std::uint32_t stream;
    std::int64_t first_time_ns;
  };

  // Empty if it is no block of events.
  std::optional<Block> Add(format::SourceId source, std::string_view payload);
  // Of a model or, with 0, of a whole process.
  void Remove(format::SourceId source, std::uint32_t model);
  // Gives up on the runs that are still open, and began before the time.
  void AbandonBefore(Nanos time);
  std::vector<EndedRun> TakeEndedBy(Nanos time);

  // Of the runs that are open, or have not been taken.
  Nanos earliest_begin() const;
  bool has_device_kernels() const { return has_device_kernels_; }
  std::uint64_t dropped_events() const { return dropped_events_; }
  // Runs that began, and whose end cannot be known.
  std::uint64_t lost_runs() const { return lost_runs_; }

 private:
  struct OpenRun {
    Nanos begin;
    std::uint32_t model;
    bool counts;
    bool is_first;
  };
  struct Stream {
    std::uint32_t next_sequence = 0;
    format::Arguments arguments;
    std::vector<OpenRun> open;
  };
  // Its two ends are in different streams, so either may come first.
  struct RunOfNoThread {
    std::optional<OpenRun> run;
    std::optional<Nanos> end;
  };
  using Key = std::pair<format::SourceId, std::uint32_t>;

  void AddEvent(format::SourceId source, Stream& stream, const format::Event& event);
  OpenRun Begin(format::SourceId source, std::uint32_t model, const format::Event& event);
  void End(format::SourceId source, const OpenRun& run, Nanos time);
  void Lose(Stream& stream);

  std::map<Key, Stream> streams_;
  std::map<Key, RunOfNoThread> by_token_;
  std::set<Key> models_that_ran_;
  std::vector<EndedRun> ended_;
  bool has_device_kernels_ = false;
  std::uint64_t dropped_events_ = 0;
  std::uint64_t lost_runs_ = 0;
};

}  // namespace opline::replay
