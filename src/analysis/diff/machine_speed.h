#pragma once

#include <optional>

#include "analysis/diff/align.h"

namespace opline {

// How much slower the machine was for B than for A, as far as two recordings can tell.
struct MachineSpeed {
  // What the unchanged layers share. It can also be a change that slowed them all.
  std::optional<double> by_layers;
  // Of a fixed loop that `opline run` times between its runs.
  std::optional<double> by_probe;
  // The two agree, so times can be measured against `steady_rows` instead of the clock.
  bool is_confirmed = false;
  std::array<std::vector<std::string>, 2> steady_rows;
  // The standard deviation of the unchanged layers' logarithms around what they share.
  std::optional<double> scatter;
};

MachineSpeed EstimateMachineSpeed(const RunSample& a, const RunSample& b,
                                  const Alignment& alignment);

}  // namespace opline
