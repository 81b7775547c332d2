#pragma once

#include <vector>

#include "format/descriptions.h"

namespace opline {

// Where and when a recording is being made.
std::vector<format::Property> DescribeMachine();

}  // namespace opline
