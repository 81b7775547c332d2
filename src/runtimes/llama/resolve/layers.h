#pragma once

#include "link/linker.h"

namespace opline::llama {

// ggml's layers are described by the first graph that had them, and their steps by every later
// one. This leaves the layers only the extents that never changed, and marks their weights.
void SettleLayers(const link::ModelSteps& subject);

}  // namespace opline::llama
