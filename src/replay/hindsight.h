#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "base/id_map.h"
#include "base/spill_vector.h"
#include "profile/run_index.h"
#include "replay/device_clocks.h"

namespace opline::replay {

// Where some work was asked for, and when.
struct Origin {
  Place place;
  Nanos time{};
  bool is_lost = false;  // It goes back to a token that was not recorded.
};

struct Token {
  Origin origin;
  Nanos taken{};
  bool awaits_launch = false;
  bool is_first_launch = false;  // Of one execution of its step.
};

// A thread's part in a job. What it does meanwhile, it does for the step that handed the job out.
struct Stint {
  Nanos begin;
  Nanos end;
  Place job;
};

// What a reader of events in order of time learns too late to use, or cannot afford to remember. A
// survey of the recording gathers it for the readings that follow.
struct Hindsight {
  std::optional<RunIndex> runs;  // If any work does not say which run it served.
  DeviceClocks clocks;
  // By source and thread, in order of end. Only those in which something happened outside any step.
  IdMap<std::uint64_t, SpillList<Stint>> stints;
  // By source and token: those that were used when they were not among the recent ones.
  std::unordered_map<std::uint64_t, std::optional<Token>> late_tokens;
  // After how many events nothing more is charged to each run.
  SpillVector<RunId, std::uint64_t> last_use;
  std::map<ProcessId, Nanos> devices_lost;  // From when on launches went unseen.
  Nanos longest_job{};
  bool has_workers = false;
  bool has_marked_kernels = false;
};

}  // namespace opline::replay
