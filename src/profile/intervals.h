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
};

// In any order. One that begins inside another of its thread is nested in it, and ends with it at
// the latest.
void AddIntervals(std::vector<TimedInterval> intervals, TimelineBuilder::Lane& lane);

}  // namespace opline
