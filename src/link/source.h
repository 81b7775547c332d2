#pragma once

#include "link/linker.h"

namespace opline::link {

// For a runtime that reads a model file into layers of its own, and names those after the file's
// nodes or their outputs. Moves the steps over to the file's layers, which become the model's.
// If the file is plainly another model's, it only warns, and returns false.
bool LinkToSource(const ModelSteps& subject, Graph source);

}  // namespace opline::link
