#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analysis/report.h"

// How a report's rows lie among steps, kernels and modules.
namespace opline {

// The position of each step's row. A blocking call has that of the step that made it.
IdVector<StepId, std::optional<std::size_t>> RowsOfSteps(const Report& report);
// For each row, the rows of its kernels and jobs, the longest first.
std::vector<std::vector<Row>> KernelsOfRows(const Report& report);
// Those that a layer's row lies in, the outermost first, without their times.
std::vector<Row> ModulesOf(const Report& report, const Row& row);
// Without the module's name in front.
std::string_view NameWithin(const Row& module, const Row& row);

}  // namespace opline
