#pragma once

#include "link/linker.h"
#include "models/tflite/format.h"

namespace opline::armnn {

// Arm NN names a layer after the position of its operator in the file.
Status LinkToFile(const link::ModelSteps& subject, Graph file);

inline constexpr link::Linker kLinker{.format = &tflite::kFormat, .from_own_layers = LinkToFile};

}  // namespace opline::armnn
