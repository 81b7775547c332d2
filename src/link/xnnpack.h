#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace opline::link {

// One of the operators that a runtime gave to XNNPACK.
struct XnnpackOperator {
  NodeId layer;
  std::string_view type;      // As TFLite spells it: "CONV_2D".
  bool is_pointwise = false;  // Its filter is of one pixel.
  bool has_fused_activation = false;
};

// XNNPACK tells only the kinds of its operations, and their order. This links each step of one
// partition to the operator that it is in every best alignment, and leaves the others unmapped.
// A step's name begins with its operation's: "Fully Connected (NC, F32) GEMM".
void AlignXnnpack(const std::vector<XnnpackOperator>& layers, const std::vector<StepId>& steps,
                  Profile& profile);

}  // namespace opline::link
