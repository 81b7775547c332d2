#pragma once

#include <vector>

#include "analysis/report.h"

namespace opline {

// Fails if the rows are to be sorted by an instrument that did not measure steps.
Status CheckSortKey(const ReportOptions& options, const CounterTable& counters);

// Filters, sorts and cuts the rows into `report`, and counts what that hides.
void ArrangeRows(std::vector<Row> rows, const ReportOptions& options, Report& report);

}  // namespace opline
