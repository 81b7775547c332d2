#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report.h"

// How a report's rows lie among steps, kernels and modules.
namespace opline {

// The position of each step's row. A blocking call has that of the step that made it.
IdVector<StepId, std::optional<std::size_t>> RowsOfSteps(const Report& report);
// For each row, the rows of its kernels and jobs, the longest first.
std::vector<std::vector<Row>> KernelsOfRows(const Report& report);

// The part of a layer's row that lies in one module. A PyTorch operator is in many.
struct Leaf {
  std::vector<Row> modules;  // The outermost first, without their times.
  std::string row_id;
  std::string name;                   // Without its module's.
  Nanos total{};                      // Of the kind that ranks the row.
  std::map<NameId, Nanos> kernels{};  // On a device. They are part of the total.
};

// Of all the rows, whatever the report shows of them.
std::vector<Leaf> LeavesOf(const Report& report);

}  // namespace opline
