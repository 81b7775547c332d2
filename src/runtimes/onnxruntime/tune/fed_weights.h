#pragma once

#include <set>
#include <string>

#include "graph/graph.h"

namespace opline::onnxruntime {

// The inputs with a default that are surely weights: they serve only where a layer takes its
// parameters. Any other default may be a state or an option that programs feed.
std::set<std::string> WeightsAmongInputs(const Graph& graph);

}  // namespace opline::onnxruntime
