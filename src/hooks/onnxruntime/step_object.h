#pragma once

#include <cstdint>
#include <string>

// What can be read from an onnxruntime::LaunchKernelStep.
namespace opline::ort {

std::int64_t NodeIndexOfStep(const void* step);
// Its node's name in the builds that keep one, and otherwise "node 12".
std::string NameOfStep(const void* step);

}  // namespace opline::ort
