#pragma once

#include <opline/opline.h>

#include <string>

#include "kit/hook/library.h"

namespace opline::armnn {

// It must be shown libarmnn.so, and its TFLite parser if that is used.
void AttachToArmNn(const hook::Library& library);

// These are for the runner. The version is that of the interface: "33.0.0" for 23.08.
std::string VersionOfArmNn();
opline_id ModelOfNetwork(const void* runtime, int network);

}  // namespace opline::armnn
