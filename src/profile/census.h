#pragma once

#include <cstdint>
#include <optional>

#include "base/id_map.h"
#include "profile/window.h"

namespace opline {

// What an analysis has to know of a profile's events before it reads them.
struct Census {
  struct OutsideRuns {
    std::uint64_t executions = 0;
    Nanos self{};
  };

  void Add(const Window& window);
  std::uint64_t timed_events() const { return executions + kernels + jobs + workers; }

  std::uint64_t executions = 0;
  std::uint64_t kernels = 0;
  std::uint64_t jobs = 0;
  std::uint64_t workers = 0;
  std::uint64_t scope_spans = 0;
  std::uint64_t counter_values = 0;
  std::uint64_t memory_events = 0;
  IdMap<StepId, OutsideRuns> outside_runs;
  IdMap<StepId, bool> enclosing_steps;  // Others ran inside them.
  bool has_loose_work = false;          // Kernels or jobs outside every step and run.
  std::optional<Nanos> first_begin;     // Of the first execution to end.
  Nanos total_time{};                   // Of all the durations, up to just under kMaxTimeNs.
};

// Of the events of its source and those that it holds. Only the latter are read for it.
Census TakeCensus(const Profile& profile);

// Whether all its durations together stay under kMaxTimeNs, so that no sum of them can overflow.
bool CanSumItsTimes(const Profile& profile);

}  // namespace opline
