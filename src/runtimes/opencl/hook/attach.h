#pragma once

#include "kit/hook/library.h"

namespace opline::hooks::opencl {

// For a loader that has no layers. Where ours is loaded as a layer, this has no effect.
void Attach(const Library& library);

}  // namespace opline::hooks::opencl
