#pragma once

#include "analysis/inside/explanation.h"
#include "exporters/page.h"

namespace opline {

// All that is known of one row, in sentences.
Page PageOf(const Explanation& explanation);

}  // namespace opline
