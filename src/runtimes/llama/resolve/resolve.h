#pragma once

#include "link/linker.h"

namespace opline::llama {

Status Resolve(const link::ModelSteps& subject);

}  // namespace opline::llama
