#pragma once

#include "kit/hook/python_api.h"

namespace opline::hook {

// Runs a hook's Python source in the host's interpreter, whose lock the caller holds. The source
// has the names of import_hook.py, and `context` as the number CONTEXT. What it makes lives as long
// as the interpreter. Returns whether it ran, and leaves no exception set.
bool RunPythonScript(const PythonApi& python, const char* source, const void* context);

}  // namespace opline::hook
