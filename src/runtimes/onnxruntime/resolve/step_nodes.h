#pragma once

#include <unordered_map>
#include <vector>

#include "link/pairing.h"
#include "profile/profile.h"

namespace opline::onnxruntime {

struct StepNode {
  NodeId node;
  Link link;  // Inferred if only the order of the file chose between nodes without names.
};

// Finds the node of the executed graph that each step ran. `steps` are in order of first execution.
// A step that could be in either of two branches is left out.
std::unordered_map<StepId, StepNode> FindStepNodes(const Profile& profile,
                                                   const std::vector<StepId>& steps,
                                                   const link::GraphPair& graphs,
                                                   const link::Pairing& pairing);

}  // namespace opline::onnxruntime
