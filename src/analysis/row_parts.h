#pragma once

#include <optional>
#include <vector>

#include "analysis/report.h"

// How a report's rows lie among steps and kernels.
namespace opline {

class RowsOfSteps {
 public:
  explicit RowsOfSteps(const Report& report);
  // The position of the step's row. A blocking call has that of the step that made it.
  std::optional<std::size_t> operator[](StepId id) const;

 private:
  const Profile& profile_;
  IdMap<StepId, std::size_t> rows_;
};

// For each row, the rows of its kernels and jobs, the longest first. The report must have those.
std::vector<std::vector<const Row*>> KernelsOfRows(const Report& report);

}  // namespace opline
