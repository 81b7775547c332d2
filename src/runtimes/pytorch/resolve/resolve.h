#pragma once

#include "link/linker.h"

namespace opline::pytorch {

// Gives layers their kinds, and steps the costs of their own shapes.
Status Resolve(const link::ModelSteps& subject);

}  // namespace opline::pytorch
