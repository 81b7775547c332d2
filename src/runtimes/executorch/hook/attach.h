#pragma once

#include <string>

#include "kit/hook/library.h"

namespace opline::executorch {

// The library does not know its version, but a wheel does. Empty for any other build.
std::string VersionBeside(const hook::Library& library);

}  // namespace opline::executorch
