#pragma once

#include "base/result.h"
#include "profile/roof.h"

namespace opline {

// The processors that this process may use.
std::vector<int> AllowedProcessors();

// Takes about a second. Threads beyond the processors add nothing, and are not started.
Result<Roof> MeasureRoof(int threads);

}  // namespace opline
