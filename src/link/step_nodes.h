#pragma once

#include <unordered_map>
#include <vector>

#include "profile/profile.h"

namespace opline::link {

// Finds the node of the executed graph that each step ran. `steps` are in order of first execution.
// A step that could be either of two nodes is left out.
std::unordered_map<StepId, NodeId> FindStepNodes(const Profile& profile,
                                                 const std::vector<StepId>& steps,
                                                 const Graph& executed);

}  // namespace opline::link
