#pragma once

#include "link/linker.h"

namespace opline::link {

// Finds the model's repeated blocks, and gives each step its pattern and block.
void DeclarePatterns(const ModelSteps& subject);

}  // namespace opline::link
