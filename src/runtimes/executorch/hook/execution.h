#pragma once

#include "kit/hook/redirect.h"

// Times each run of a method, its instructions, and XNNPACK's operations in those.
namespace opline::executorch {

inline constexpr const char* kExecuteInstruction =
    "_ZN10executorch7runtime6Method19execute_instructionEv";
inline constexpr const char* kInvokePartition = "xnn_invoke_runtime";

void RedirectExecution(hook::Redirects& redirects);
// `get_profile` is that copy's xnn_get_runtime_profiling_info, or null if its clock is not watched.
void RedirectPartitionExecution(hook::Redirects& redirects, void* get_profile);

}  // namespace opline::executorch
