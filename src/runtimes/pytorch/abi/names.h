#pragma once

// What the hook writes into a recording, and the command reads back.
namespace opline::pytorch {

inline constexpr const char* kRuntime = "pytorch";

// The type of the layer that stands for a module's own code, between its operators.
inline constexpr const char* kPythonType = "Python";
// The attribute of a pooling layer, as "3x3".
inline constexpr const char* kKernelSize = "kernel_size";

inline constexpr const char* kForwardPhase = "forward";
inline constexpr const char* kBackwardPhase = "backward";

}  // namespace opline::pytorch
