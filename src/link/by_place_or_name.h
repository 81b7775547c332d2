#pragma once

#include "link/linker.h"

namespace opline::link {

// For a runtime that runs a file's operators as they are. Its layers have their positions in the
// file, or its layers or steps have their names. The file's shapes are kept only if the runs had
// them.
Status LinkByPlaceOrName(const ModelSteps& subject, Graph file);

}  // namespace opline::link
