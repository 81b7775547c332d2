#pragma once

#include <map>

#include "graph/graph.h"

namespace opline::tflite {

// A converter stores 1 for each extent that it leaves open. That is right where the extent is an
// input's, and wrong where it follows from values, from a reshape or from the rounds of a loop.
// Those tensors get back their `signatures`, the shapes with unknown extents.
void ReopenWrongShapes(Graph& graph, const std::map<TensorId, Shape>& signatures);

}  // namespace opline::tflite
