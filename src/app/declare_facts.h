#pragma once

#include "link/linker.h"

namespace opline {

// Fills in what a linked model has not declared itself: from its runtime, then from its format, and
// last from the standard vocabulary of operators.
Status DeclareFacts(const link::ModelSteps& subject);

}  // namespace opline
