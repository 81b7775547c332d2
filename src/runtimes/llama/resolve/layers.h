#pragma once

#include <vector>

#include "profile/profile.h"

namespace opline::link {

// ggml's layers are described by the first graph that had them, and their steps by every later
// one. This leaves the layers only the extents that never changed, and marks their weights.
void SettleGgmlLayers(const Profile& profile, Graph& graph, const std::vector<StepId>& steps);

}  // namespace opline::link
