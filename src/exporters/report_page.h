#pragma once

#include <span>

#include "analysis/report.h"
#include "exporters/page.h"

namespace opline {

Grid RowGrid(const Report& report);
// A warning that several reports share is on the first page that has it.
std::vector<Page> PagesOf(std::span<const Report> reports);

}  // namespace opline
