#pragma once

#include <ctime>

#include "base/units.h"

namespace opline {

// Of all this process's threads.
inline Nanos OwnProcessorTime() { return std::chrono::microseconds(std::clock()); }

}  // namespace opline
