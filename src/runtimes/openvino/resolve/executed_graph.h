#pragma once

#include <span>

#include "link/linker.h"

namespace opline::openvino {

// Makes the file the model's graph. Its steps are linked afterwards.
Status TakeFile(const link::ModelSteps& subject, Graph file);

// Gives each step its node's kernel and precision, and the layers of the model's graph that the
// node carries out. The model may be another runtime's, and may have no graph.
void LinkByExecutedGraphs(const link::ModelSteps& subject, std::span<const Graph> executed);

}  // namespace opline::openvino
