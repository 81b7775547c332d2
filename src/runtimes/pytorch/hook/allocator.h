#pragma once

#include "kit/hook/library.h"

namespace opline::pytorch {

// Tells the calling thread's ledger of the tensors that are made in the CPU's memory.
void AttachToAllocator(const hook::Library& library);

}  // namespace opline::pytorch
