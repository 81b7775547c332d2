#pragma once

#include <vector>

#include "analysis/report.h"

namespace opline {

// Filters, sorts and cuts the rows into `report`, and counts what that hides.
void ArrangeRows(std::vector<Row> rows, const ReportOptions& options, Report& report);

}  // namespace opline
