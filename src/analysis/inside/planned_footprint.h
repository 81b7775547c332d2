#pragma once

#include "analysis/rows.h"
#include "graph/layer_costs.h"

namespace opline {

// What a run holds if each result lives from its step to its last reader's. Runtimes work in place
// and need scratch, so it is rough. Empty unless the graph has its outputs and all its shapes.
// `rows` are by layer, in order of execution.
std::optional<Footprint> PlanFootprint(const LayerCosts& costs, std::span<const Row> rows);

}  // namespace opline
