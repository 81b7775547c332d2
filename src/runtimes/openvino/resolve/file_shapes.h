#pragma once

#include <span>

#include "link/linker.h"

namespace opline::openvino {

// What OpenVINO made of a convolution's or a matmul's result.
struct SeenResult {
  NodeId layer;
  Tensor tensor;
};

// Gives the model's graph the shapes of its runs, or none. A program may have reshaped the model
// after reading it, or put preprocessing in front of it.
void SettleShapes(const link::ModelSteps& subject, std::span<const SeenResult> results);

}  // namespace opline::openvino
