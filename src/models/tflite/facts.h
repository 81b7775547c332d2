#pragma once

#include "graph/graph.h"

namespace opline::tflite {

void DeclareFacts(Graph& graph);

}  // namespace opline::tflite
