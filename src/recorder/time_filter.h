#pragma once

#include <string_view>
#include <vector>

#include "base/units.h"
#include "format/events.h"

namespace opline::recorder {

// By the monotonic clock.
struct Period {
  Nanos begin;
  Nanos end;
};

// Cuts one stream down to a period, and to what is needed to make sense of that period.
class TimeFilter {
 public:
  // Returns whether anything is left of the block.
  bool Apply(Period period, format::EventBlock& block);

 private:
  std::vector<format::Event> arguments_;  // Their event may be in the next block.
  bool entered_ = false;
};

// For an encoded run that was reported afterwards.
bool LiesWithin(Period period, std::string_view encoded);

}  // namespace opline::recorder
