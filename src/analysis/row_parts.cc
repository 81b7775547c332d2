#include "analysis/row_parts.h"

#include <algorithm>

namespace opline {

RowsOfSteps::RowsOfSteps(const Report& report) : profile_(report.profile) {
  for (std::size_t i = report.rows.size(); i-- > 0;) {
    for (const StepId id : report.rows[i].steps) rows_[id] = i;
  }
}

std::optional<std::size_t> RowsOfSteps::operator[](StepId id) const {
  while (profile_.steps[id].stand_in && profile_.steps[id].parent)
    id = profile_.steps[id].parent.value_or(id);
  const std::size_t* row = rows_.Find(id);
  return row != nullptr ? std::optional(*row) : std::nullopt;
}

std::vector<std::vector<const Row*>> KernelsOfRows(const Report& report) {
  std::vector<std::vector<const Row*>> kernels(report.rows.size());
  const RowsOfSteps owners(report);
  for (const Row& kernel : report.kernel_rows) {
    const auto owner = kernel.steps.empty() ? std::nullopt : owners[kernel.steps.front()];
    if (owner) kernels[*owner].push_back(&kernel);
  }
  for (std::vector<const Row*>& of_row : kernels)
    std::stable_sort(of_row.begin(), of_row.end(),
                     [](const Row* a, const Row* b) { return a->typical_ns > b->typical_ns; });
  return kernels;
}

}  // namespace opline
