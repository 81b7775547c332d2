#pragma once

#include "link/linker.h"

namespace opline::armnn {

// For a model that has Arm NN's own layers, as no file is known.
Status DeclareOwnLayers(const link::ModelSteps& subject);

}  // namespace opline::armnn
