#pragma once

#include <vector>

#include "link/claims.h"
#include "profile/profile.h"

namespace opline::link {

inline constexpr std::string_view kUntraced = "untraced";

// The layers that are in no step, each with the reason. `ran` is indexed by the original graph.
std::vector<RemovedLayer> ListRemoved(const GraphPair& graphs, const Claims& claims,
                                      const IdVector<NodeId, bool>& ran);

}  // namespace opline::link
