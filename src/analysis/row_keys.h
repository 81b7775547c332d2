#pragma once

#include <string>
#include <vector>

#include "analysis/rows.h"

namespace opline {

// The module of what lies in none.
inline constexpr const char* kTopLevel = "(top level)";

// The row that a step goes to, without its times. Steps with equal ids share a row.
// For modules: every row from the root of the tree down to that one.
std::vector<Row> RowsOfStep(const Profile& profile, const Selection& selection, StepId id,
                            Grouping grouping, int depth);

// The row of another grouping that holds a row by layer, likewise without its times.
Row GroupOf(const Profile& profile, const Selection& selection, const Row& by_layer,
            Grouping grouping);

struct KernelKey {
  std::optional<StepId> step;
  NameId name;
  NameId backend;  // The device or the pool.
  // NOLINTNEXTLINE(modernize-use-nullptr): a false alarm, about the 0 that this compares with.
  auto operator<=>(const KernelKey&) const = default;
};

// The row of a kernel when rows are kernels, or of one that has no step.
Row RowOfKernel(const Profile& profile, const Selection& selection, const KernelKey& kernel,
                Grouping grouping);

}  // namespace opline
