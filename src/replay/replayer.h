#pragma once

#include "replay/chunk_index.h"
#include "replay/detail_reader.h"

namespace opline::replay {

// The part of a recording that stays in its file.
struct RecordedEvents {
  Rereadable file;
  std::vector<IndexedStream> streams;
  Nanos only_samples_from = Nanos::max();  // Later runs are not counted.
  Nanos kept_until = Nanos::max();         // Of a snapshot.
};

// What did not add up in a recording's events.
struct EventFaults {
  Lanes::Leftovers lanes;
  DetailReader::Leftovers details;
  std::uint64_t dropped_events = 0;
  std::size_t malformed_blocks = 0;
  std::size_t unfinished_scopes = 0;
  std::size_t unknown_runs = 0;  // They ended, and their beginning was not recorded.
};

// Reads the events once, in order of time. Only a survey finds the faults.
Result<EventFaults> ReadEvents(const RecordedEvents& events, Reading& reading,
                               const OnWindow& on_window);

}  // namespace opline::replay
