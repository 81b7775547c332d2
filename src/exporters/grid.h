#pragma once

#include <string>
#include <vector>

#include "analysis/report.h"

// A report's tables as people read them. Nothing here is escaped yet.
namespace opline {

struct Grid {
  // Says how a column is aligned, and how readily it is given up for want of room.
  enum class Role { kIndex, kName, kType, kShape, kNote, kCalls, kMedian, kSpread, kNumber };

  struct Column {
    std::string title;
    Role role;
    std::vector<std::string> cells{};

    bool numeric() const { return role == Role::kIndex || role >= Role::kCalls; }
  };

  std::vector<Column> columns;  // Only those that tell something about these rows.
  std::vector<int> indents;     // Of each row's name.
  std::vector<double> bars;     // Each row's time, in any unit.
};

// The rows, then the scopes. An empty table is left out.
std::vector<Grid> Grids(const Report& report);

}  // namespace opline
