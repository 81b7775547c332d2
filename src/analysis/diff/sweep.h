#pragma once

#include <string>
#include <vector>

#include "analysis/diff/counted_runs.h"

namespace opline {

struct Scaling {
  std::vector<std::optional<double>> times_ns;  // Per run, for each value.
  // The time grows as the value to this power, from the first value to the last.
  std::optional<double> exponent;
  std::optional<Interval> exponent_interval;
};

// It refers to its sides.
struct Sweep {
  struct Line {
    std::string id;
    std::string name;
    std::string type;
    const Graph* graph;
    std::vector<NodeId> layers{};
    std::vector<std::string> rows{};  // The ids of those by layer.
    Scaling scaling{};
  };

  std::string model;
  std::string parameter;
  std::vector<std::int64_t> values;
  std::size_t rounds = 0;
  Grouping by = Grouping::kLayer;
  Scaling wall;
  std::vector<Line> lines;  // The costliest at the last value first.
  std::vector<std::string> warnings;
  std::string phase{};  // Of a language model.
};

// One side for each value, all of one model and run in turn.
Sweep MakeSweep(std::string parameter, std::vector<std::int64_t> values,
                const std::vector<Side>& sides, Grouping by);

}  // namespace opline
