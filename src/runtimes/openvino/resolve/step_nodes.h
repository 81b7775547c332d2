#pragma once

#include <span>

#include "link/linker.h"

namespace opline::openvino {

struct StepNode {
  StepId step;
  NodeId node;
  Link link;
};

// For each executed graph, the steps that are its nodes. A step that could be several is left out.
std::vector<std::vector<StepNode>> FindStepNodes(const link::ModelSteps& subject,
                                                 std::span<const Graph> executed);

}  // namespace opline::openvino
