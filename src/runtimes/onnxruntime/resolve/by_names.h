#pragma once

#include <span>

#include "profile/profile.h"

namespace opline::onnxruntime {

// For ONNX Runtime's steps, in order of execution, where the graph that it ran is not known.
// A link is exact only if the step has its one layer's name and type.
void LinkByNames(Profile& profile, const Graph& graph, std::span<const StepId> steps);

}  // namespace opline::onnxruntime
