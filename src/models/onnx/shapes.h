#pragma once

#include "graph/graph.h"

namespace opline::onnx {

// Works out the types of tensors that were neither declared nor seen at run time: the runtime fused
// them away, or does not show them. What it cannot be sure of stays unknown.
void InferTypes(Graph& graph);

}  // namespace opline::onnx
