#pragma once

#include <opline/opline.h>

#include "kit/hook/safe_reader.h"

// In parallel mode a run's steps execute on a pool. Each is given the run's execution context,
// which lies on the stack of the thread that waits in Run. So its address tells whose step it is.
namespace opline::onnxruntime {

// The calling thread's current run is such a run, until it says that it has ended.
void BeginParallelRun() noexcept;
void EndParallelRun() noexcept;
// 0 if the context is on no such thread's stack.
opline_token ParallelRunOf(hook::Address context) noexcept;

}  // namespace opline::onnxruntime
