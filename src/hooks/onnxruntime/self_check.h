#pragma once

#include "hooks/onnxruntime/api.h"
#include "hooks/onnxruntime/dispatch_hook.h"

namespace opline::ort {

struct CheckedHook {
  DispatchHook hook;
  bool steps_have_names;
};

// Runs a tiny model under both the hook and the built-in profiler, and hands out the hook only if
// they saw the same steps. The error says what went wrong.
Result<CheckedHook> FindAndCheckHook(const Api& api);

}  // namespace opline::ort
