#pragma once

#include <vector>

#include "analysis/cost/layer_costs.h"
#include "analysis/rows.h"
#include "profile/roof.h"

namespace opline {

// For rows by layer. Those of a processor's backend are placed under the roof, if there is one.
void AddCosts(const Profile& profile, const Selection& selection, const LayerCosts& costs,
              const std::optional<Roof>& roof, std::vector<Row>& rows);

// A group has a cost if it is made of whole rows by layer, and all of those have one.
void SumCosts(const std::vector<Row>& by_layer, std::vector<Row>& groups);

// Whether the step multiplies integers, going by the runtime's name for its type.
bool IsQuantized(const Step& step);

}  // namespace opline
