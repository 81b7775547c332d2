#pragma once

#include "kit/hook/library.h"

namespace opline::ort {

// For libonnxruntime.so, from whichever language it is called.
void AttachCApi(const hooks::Library& library);
// For Python's module, which has the runtime built in and exports none of it.
void AttachPython(const hooks::Library& library);

}  // namespace opline::ort
