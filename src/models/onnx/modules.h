#pragma once

#include "graph/graph.h"

namespace opline::onnx {

// An exporter's optimizer makes nodes that have no module, or that of a layer which it folded into
// them. This finds theirs from their weights and their neighbours.
void SettleModules(Graph& graph);

}  // namespace opline::onnx
