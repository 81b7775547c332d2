#pragma once

#include <vector>

#include "analysis/selection.h"

namespace opline {

// Counted runs whose steps had the same shapes.
struct ShapeGroup {
  RunId example{};  // It has those shapes, and need not be a counted run.
  double read_runs = 0;
  double unread_runs = 0;  // They only had the inputs of one that was read.
};

struct ShapeGroups {
  std::vector<ShapeGroup> list;
  bool are_merged = false;
  bool miss_runs = false;  // The shapes of some are not known at all.
};

// Past `most` groups, those of nearly equal sizes are merged under the one nearest to their mean.
ShapeGroups GroupRunsByShapes(const Profile& profile, const Selection& selection, std::size_t most);

}  // namespace opline
