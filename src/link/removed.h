#pragma once

#include <vector>

#include "link/claims.h"
#include "profile/profile.h"

namespace opline::link {

inline constexpr std::string_view kUntraced = "untraced";

// The layers that are in no step, each with the reason. The last two are indexed by the original
// graph. A layer holds strays if steps ran inside it that could not be linked.
std::vector<RemovedLayer> ListRemoved(const GraphPair& graphs, const Claims& claims,
                                      const IdVector<NodeId, bool>& ran,
                                      const IdVector<NodeId, bool>& holds_strays);

}  // namespace opline::link
