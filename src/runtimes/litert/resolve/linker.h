#pragma once

#include "link/linker.h"
#include "models/tflite/format.h"

namespace opline::litert {

// An operator that ran alone is found by its position, and XNNPACK's steps by their sequence.
Status LinkToFile(const link::ModelSteps& subject, Graph file);

inline constexpr link::Linker kLinker{.format = &tflite::kFormat, .from_own_layers = LinkToFile};

}  // namespace opline::litert
