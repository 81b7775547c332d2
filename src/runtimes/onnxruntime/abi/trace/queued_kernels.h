#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtimes/onnxruntime/abi/trace/trace.h"

namespace opline::onnxruntime {

struct Times {
  std::int64_t begin_ns;
  std::int64_t end_ns;
};

// WebGPU's provider writes these after all other events, in order of dispatch.
struct QueuedKernel {
  std::string name;            // "node&type&program". The node's name may be empty.
  std::optional<Times> times;  // Up to 1.27, the device's clock starts at the first kernel.
};

// Fills in the trace's kernels. They find their steps by order, and that sets the device's clock.
void PlaceQueuedKernels(std::span<const QueuedKernel> queued, Trace& trace);

}  // namespace opline::onnxruntime
