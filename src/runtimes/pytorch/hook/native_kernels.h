#pragma once

#include <cstddef>

namespace opline::pytorch {

// Makes each call that the loaded `library` makes of the C function `name` a step. It takes at most
// so many `arguments`, of which up to seven may be floats. Returns whether that could be done.
bool TimeNativeKernel(const char* library, const char* name, std::size_t arguments);

}  // namespace opline::pytorch
