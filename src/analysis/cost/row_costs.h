#pragma once

#include <vector>

#include "analysis/rows.h"
#include "graph/layer_costs.h"
#include "profile/roof.h"

namespace opline {

// For rows by layer. Those of a processor's backend are placed under the roof, if there is one.
void AddCosts(const Profile& profile, const Selection& selection, const LayerCosts& costs,
              const std::optional<Roof>& roof, std::vector<Row>& rows);

// A group has a cost if it is made of whole rows by layer, and all of those have one.
void SumCosts(const std::vector<Row>& by_layer, std::vector<Row>& groups);

// Of one execution, on its own.
Cost CostOfLayer(const LayerCosts& costs, NodeId layer);

}  // namespace opline
