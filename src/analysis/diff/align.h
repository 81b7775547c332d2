#pragma once

#include <array>
#include <vector>

#include "analysis/diff/counted_runs.h"

namespace opline {

// The fewest rows of each side that hold the same layers. A row is never split.
struct RowGroup {
  std::array<std::vector<const Row*>, 2> rows;  // The costliest layer's comes first.
  bool is_shared = false;     // Both models have its layers, even if one runs none.
  bool is_unchanged = false;  // The same steps on the same shapes.

  // Of a pattern, a role or the like. Empty for a group of layers.
  std::string pool_id{};
  std::string pool_name{};

  std::vector<std::string> Ids(int side) const;
};

struct Alignment {
  std::vector<RowGroup> groups;
  // Leaving out constants, arithmetic on shapes, and quantization.
  std::array<std::vector<NodeId>, 2> layers_only_in;
  // Layers that both have, but whose results differ in size. In A's order.
  std::vector<std::array<NodeId, 2>> resized;
};

Alignment Align(const CountedRuns& a, const CountedRuns& b);

}  // namespace opline
