#pragma once

#include "link/linker.h"

namespace opline {

// Fills in what a graph has not declared itself: from its format, and then from the standard
// vocabulary of operators.
void DeclareFacts(Graph& graph);

// Fills in what a linked model has not declared itself: from its runtime, and then as above.
Status DeclareFacts(const link::ModelSteps& subject);

}  // namespace opline
