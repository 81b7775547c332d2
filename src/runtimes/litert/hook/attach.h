#pragma once

#include "kit/hook/library.h"

namespace opline::litert {

void AttachCompiledModels(const hook::Library& library);
void AttachPython(const hook::Library& library);

}  // namespace opline::litert
