#pragma once

#include <vector>

#include "analysis/diff/match_layers.h"

namespace opline {

// Layers of each graph, none with a match, that stand in the same place: one LayerNormalization
// against its formula, say.
using Replacement = std::array<std::vector<NodeId>, 2>;

// A product is never part of one: it is added or removed.
std::vector<Replacement> FindReplacements(const std::array<const Graph*, 2>& graphs,
                                          const std::array<const link::Dataflow*, 2>& flows,
                                          const LayerMatches& matches);

}  // namespace opline
