#pragma once

#include "graph/graph.h"

namespace opline::onnx {

// Works out the types of tensors that were neither declared nor seen at run time, because the
// runtime fused them away or kept them in a layout of its own. So it covers the operators that get
// fused or reordered. What it cannot be sure of stays unknown.
void InferTypes(Graph& graph);

}  // namespace opline::onnx
