#pragma once

#include <string>
#include <vector>

#include "format/descriptions.h"

namespace opline::recorder {

// Where and when a recording of `command` is being made.
std::vector<format::Property> DescribeMachine(const std::vector<std::string>& command);

}  // namespace opline::recorder
