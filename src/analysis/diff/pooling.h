#pragma once

#include "analysis/diff/align.h"

namespace opline {

// Joins the groups into those of another grouping. Many small rows together can have a verdict
// where none has one alone.
std::vector<RowGroup> PoolGroups(const std::vector<RowGroup>& groups,
                                 const std::array<const CountedRuns*, 2>& sides, Grouping by);

// Patterns and modules are named by each side's author. The others mean the same in any model.
inline bool IsOfAuthor(Grouping by) { return by == Grouping::kPattern || by == Grouping::kModule; }

}  // namespace opline
