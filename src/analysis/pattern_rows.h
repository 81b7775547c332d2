#pragma once

#include "analysis/rows.h"

namespace opline {

// Gives each row by pattern its blocks, and the type and output of its costliest layer.
void DescribePatterns(const Profile& profile, const Selection& selection,
                      const std::vector<Row>& by_layer, double wall_ns, std::vector<Row>& patterns);

}  // namespace opline
