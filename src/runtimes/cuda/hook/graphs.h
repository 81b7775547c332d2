#pragma once

#include <opline/opline.h>

#include <cstdint>

// A graph's replay executes no steps, so each of its nodes keeps where it was captured. Any thread
// may call these.
namespace opline::cuda {

struct Capture {
  opline_token token = 0;
  opline_id model = 0;
};

void SetCapture(std::uint64_t node, Capture capture);
Capture CaptureOf(std::uint64_t node);
// Its last kernels may still be on their way, so its nodes are kept for a while.
void RetireGraph(std::uint32_t graph);

void SetModelOfExecutable(const void* executable, opline_id model);
opline_id ModelOfExecutable(const void* executable);

}  // namespace opline::cuda
