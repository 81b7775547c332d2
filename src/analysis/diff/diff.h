#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/diff/align.h"
#include "analysis/diff/gate.h"
#include "analysis/diff/machine_speed.h"
#include "analysis/diff/parts.h"

namespace opline {

struct DiffOptions {
  std::optional<double> fail_on;  // A fraction.
  bool steady_machine = false;    // Take two recordings' times as they are.
  Grouping by = Grouping::kLayer;
};

struct DiffRow {
  RowGroup group;
  Change change;

  int side() const { return group.rows[0].empty() ? 1 : 0; }  // That names it.
  const Row& first() const { return *group.rows[side()].front(); }
  bool is_pooled() const { return !group.pool_id.empty(); }
  std::string id() const {
    return is_pooled() ? group.pool_id : (side() == 0 ? "" : "b:") + first().id;
  }
  const std::string& name() const { return is_pooled() ? group.pool_name : first().name; }
  std::string type() const { return is_pooled() ? "" : first().type; }
  // Per run, and net of the machine wherever the ratio is.
  double growth_ns() const;
};

struct SetupDifference {
  std::string key;
  std::array<std::string, 2> values;
};

// The latency of one model in one phase.
struct PartChange {
  const CountedRuns& sample(int side) const { return (*sides)[side].front(); }

  const Part* sides;
  Change wall;
  std::optional<Gate> gate;
  bool needs_quiet_machine = false;  // More rounds would not narrow its interval.
};

// It refers to what was compared. All but `parts` and `gate` is of the first part.
struct Diff {
  const Side& side(int which) const { return (*parts.front().sides)[which]; }
  const CountedRuns& sample(int which) const { return side(which).front(); }
  const Change& wall() const { return parts.front().wall; }
  // Of the time in which its threads were ready, on average over its processes.
  std::optional<double> WaitingShare(int which) const;
  std::string TitleOf(const DiffRow& row) const;  // A layer's name with its module.

  std::vector<PartChange> parts;
  Grouping by = Grouping::kLayer;
  bool interleaved = false;
  MachineSpeed machine;
  std::optional<double> fail_on;
  std::optional<Gate> gate;
  std::optional<OutputDifference> outputs;
  std::vector<DiffRow> rows;                     // The largest change first.
  std::array<std::optional<double>, 2> aligned;  // The share of each side's step time.
  std::array<std::vector<NodeId>, 2> layers_only_in;
  std::vector<std::array<NodeId, 2>> resized;  // As in Alignment.
  std::vector<SetupDifference> setup;
  std::vector<std::string> warnings;
};

Diff Compare(const Compared& compared, const DiffOptions& options);

}  // namespace opline
