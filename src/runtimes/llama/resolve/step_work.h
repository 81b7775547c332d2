#pragma once

#include "profile/model.h"

namespace opline::llama {

// What the standard vocabulary does not know of ggml's operators.
void DeclareLayerFacts(Graph& graph);

// Of one execution. A layer of ggml has a step for each of its shapes, so the work is the step's.
Work WorkOfStep(const Graph& graph, const Step& step);

}  // namespace opline::llama
