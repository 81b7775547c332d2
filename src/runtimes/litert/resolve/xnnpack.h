#pragma once

#include <vector>

#include "profile/profile.h"

namespace opline::litert {

struct Operator {
  NodeId node;
  NodeId layer;  // Itself, or the composite that it is part of.
};

// XNNPACK tells only the kinds of its operations, and their order. This links each step of one
// partition to the operator that it is in every best alignment, and leaves the others unmapped.
void AlignXnnpack(const Graph& graph, const std::vector<Operator>& layers,
                  const std::vector<StepId>& steps, Profile& profile);

}  // namespace opline::litert
