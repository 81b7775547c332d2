#pragma once

#include "analysis/diff/diff.h"

namespace opline {

// What weakens the comparison, and what would decide it if nothing did.
std::vector<std::string> WarningsOf(const Compared& compared, const DiffOptions& options,
                                    const Diff& diff);

}  // namespace opline
