#pragma once

#include "analysis/report.h"
#include "exporters/page.h"

namespace opline {

// What `top` shows of the runs that ended in the last `period`.
Page LivePageOf(const Report& report, Nanos period);

}  // namespace opline
