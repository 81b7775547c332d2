#pragma once

#include "graph/graph.h"

namespace opline::onnx {

void DeclareFacts(Graph& graph);
void CompleteShapesAndCosts(Graph& graph);

}  // namespace opline::onnx
