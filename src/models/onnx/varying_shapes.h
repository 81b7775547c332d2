#pragma once

#include "graph/graph.h"

namespace opline::onnx {

// The tensors of an ONNX graph whose shape may change from run to run although the inputs' shapes
// do not: those after a NonZero, say, or after a Slice whose end is computed from the data. What
// one run showed of them says nothing of another. Unless `inputs_change`, all runs are fed the same
// values, and only random numbers differ. `seen` is what held throughout one run.
IdVector<TensorId, bool> FindVaryingShapes(const Graph& graph, bool inputs_change,
                                           const IdVector<TensorId, std::optional<Shape>>& seen);

}  // namespace opline::onnx
