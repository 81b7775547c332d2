#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace opline {

// One part of the way from A's time to B's, in nanoseconds per run.
struct WaterfallStep {
  std::string name;
  std::optional<std::size_t> row;  // Its position in the diff's.
  double from_ns = 0;
  double to_ns = 0;
  std::optional<Interval> interval;  // Of `to_ns`, given `from_ns`.
};

// The largest changes one by one, and then the rest, so that the last step ends at B's time. Empty
// if either time is unknown.
std::vector<WaterfallStep> BuildWaterfall(const Diff& diff, std::size_t most_rows);

}  // namespace opline
