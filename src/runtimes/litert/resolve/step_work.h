#pragma once

#include "link/linker.h"

namespace opline::litert {

// LiteRT widens stored weights in the first run. Later runs still have the step, which does
// nothing.
Status DeclareWorkDoneOnce(const link::ModelSteps& subject);

}  // namespace opline::litert
