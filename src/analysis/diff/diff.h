#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/diff/align.h"
#include "analysis/diff/machine_speed.h"

namespace opline {

struct DiffOptions {
  std::optional<double> fail_on;  // A fraction.
  bool steady_machine = false;    // Take two recordings' times as they are.
};

struct DiffRow {
  RowGroup group;
  Change change;

  int side() const { return group.rows[0].empty() ? 1 : 0; }  // That names it.
  const Row& first() const { return *group.rows[side()].front(); }
  std::string id() const { return (side() == 0 ? "" : "b:") + first().id; }
  // Per run, and net of the machine wherever the ratio is.
  double growth_ns() const;
};

struct SetupDifference {
  std::string key;
  std::array<std::string, 2> values;
};

// It refers to its sides.
struct Diff {
  std::array<const Side*, 2> sides;
  bool interleaved = false;
  Change wall;
  MachineSpeed machine;
  std::optional<double> fail_on;
  bool failed = false;
  std::vector<DiffRow> rows;                     // The largest change first.
  std::array<std::optional<double>, 2> aligned;  // The share of each side's step time.
  std::array<std::vector<NodeId>, 2> layers_only_in;
  std::vector<SetupDifference> setup;
  std::vector<std::string> warnings;

  const CountedRuns& sample(int side) const { return sides[side]->front(); }
};

Status CheckComparable(const CountedRuns& a, const CountedRuns& b);
// `interleaved` sides took turns, and have equally many samples. Others have one each.
Diff Compare(const Side& a, const Side& b, bool interleaved, const DiffOptions& options);

}  // namespace opline
