#pragma once

#include <vector>

#include "driver/inputs/elements.h"
#include "graph/graph.h"
#include "kit/runner/protocol.h"

namespace opline {

// Values that the model will accept and do its usual work on, judged from the input's type, name
// and consumers. Ask for them in order. `all` need only have their shapes.
ElementSource SyntheticValues(const Graph& graph, TensorId id, const runner::Input& input,
                              const std::vector<runner::Input>& all);

}  // namespace opline
