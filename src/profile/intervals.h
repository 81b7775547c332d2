#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "profile/timeline_builder.h"

namespace opline {

// A step or a run whose begin and end are both known.
struct TimedInterval {
  std::uint32_t thread;
  Nanos begin;
  Nanos end;
  std::variant<ModelId, StepId> what;
  NameId phase = kNoName;  // Of a run.
};

// In any order. One that begins inside another of its thread is nested in it, and ends with it at
// the latest.
// But one that outlasts it by more than `slack` overlaps it, and is moved to a thread of its own.
void AddIntervals(std::vector<TimedInterval> intervals, TimelineBuilder::Lane& lane,
                  Nanos slack = Nanos::max());

// For a profile that has no other runs and spans. It notes what is left out.
void AddTimeline(std::vector<TimedInterval> intervals, Nanos slack, Profile& profile);

}  // namespace opline
