#pragma once

#include <vector>

#include "analysis/cost/varying_work.h"
#include "analysis/rows.h"
#include "graph/layer_costs.h"
#include "profile/gpu.h"
#include "profile/roof.h"

namespace opline {

struct Roofs {
  std::optional<Roof> processor;
  std::optional<GpuRoof> gpu{};
};

// For rows by layer. Each is placed under the roof of what it ran on, if there is one.
VaryingWork AddCosts(const Profile& profile, const Selection& selection, const LayerCosts& costs,
                     const Roofs& roofs, std::vector<Row>& rows);

// A group has a cost if it is made of whole rows by layer, and all of those have one.
void SumCosts(const std::vector<Row>& by_layer, std::vector<Row>& groups);

// Of one execution, on its own.
Cost CostOfLayer(const LayerCosts& costs, NodeId layer);

}  // namespace opline
