#pragma once

#include "hooks/onnxruntime/api.h"
#include "hooks/onnxruntime/dispatch_hook.h"

namespace opline::ort {

// Runs a tiny model under both the hook and the built-in profiler, and hands out the hook only if
// they saw the same steps. The error says what went wrong.
Result<DispatchHook> FindAndCheckHook(const Api& api);

}  // namespace opline::ort
