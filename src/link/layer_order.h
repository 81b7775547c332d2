#pragma once

#include "profile/model.h"

namespace opline::link {

// Puts the step's main layer first and the others in the graph's order, and adds the function calls
// that they lie in. Only a step of kind kLayer keeps more than the main one.
void OrderLayers(const Graph& graph, Step& step);

}  // namespace opline::link
