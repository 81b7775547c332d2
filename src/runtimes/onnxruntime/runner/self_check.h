#pragma once

#include <filesystem>

#include "runtimes/onnxruntime/hook/dispatch_hook.h"

namespace opline::onnxruntime {

// Runs a tiny model under both the hook and the built-in profiler, and hands out the hook only if
// they saw the same steps, types and shapes. The error says what went wrong.
Result<DispatchHook> FindAndCheckHook(Runtime& runtime, const std::filesystem::path& scratch);

}  // namespace opline::onnxruntime
