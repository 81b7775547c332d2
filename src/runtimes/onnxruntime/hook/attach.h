#pragma once

#include "kit/hook/library.h"

namespace opline::onnxruntime {

// For libonnxruntime.so, from whichever language it is called.
void AttachCApi(const hook::Library& library);
// For Python's module, which has the runtime built in and exports none of it.
void AttachPython(const hook::Library& library);

}  // namespace opline::onnxruntime
