#pragma once

#include <optional>

#include "analysis/diff/align.h"

namespace opline {

// How much slower the machine was for B than for A, as far as two recordings can tell.
struct MachineSpeed {
  bool has_readings() const { return by_layers || by_probe || by_total; }
  // Makes room in the interval of a ratio for what the machine may have done. `doubts` are the
  // sides'.
  Interval Widen(Interval plain, const std::array<double, 2>& doubts, bool is_wall) const;

  double widest_swing = 1;  // The most that a reading is believed.
  // What the unchanged layers share. It can also be a change that slowed them all.
  std::optional<double> by_layers;
  // Of a fixed loop that `opline run` times between its runs.
  std::optional<double> by_probe;
  // The two agree, so times can be measured against `steady_rows` instead of the clock.
  bool is_confirmed = false;
  std::array<std::vector<std::string>, 2> steady_rows;
  // Of the unchanged layers' total, where the runtime is known to be at most another build.
  std::optional<double> by_total;
  // How far unchanged layers lie from what they share, as standard deviations of the logarithm.
  std::optional<double> scatter;
  std::optional<double> fickle_scatter;
};

// Short layers, and those that mostly move data, depend on where a process's memory happens to lie.
bool IsFickle(const CountedRuns& sample, const std::vector<const Row*>& rows);

MachineSpeed EstimateMachineSpeed(const CountedRuns& a, const CountedRuns& b,
                                  const Alignment& alignment);

}  // namespace opline
