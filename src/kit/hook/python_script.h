#pragma once

#include <initializer_list>

#include "kit/hook/python_api.h"

namespace opline::hook {

// Runs a hook's Python sources in the host's interpreter, whose lock the caller holds. They share
// the names of import_hook.py, and `context` as the number CONTEXT. What they make lives as long
// as the interpreter. Returns whether they ran, and leaves no exception set.
bool RunPythonScript(const PythonApi& python, std::initializer_list<const char*> sources,
                     const void* context);

}  // namespace opline::hook
