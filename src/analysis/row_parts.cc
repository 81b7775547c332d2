#include "analysis/row_parts.h"

#include <algorithm>

#include "analysis/row_keys.h"

namespace opline {

IdVector<StepId, std::optional<std::size_t>> RowsOfSteps(const Report& report) {
  const auto& steps = report.profile.steps;
  IdVector<StepId, std::optional<std::size_t>> rows(steps.size());
  for (std::size_t i = report.rows.size(); i-- > 0;) {
    for (const StepId id : report.rows[i].steps) rows[id] = i;
  }
  for (const StepId id : steps.ids()) {
    const std::optional<StepId> parent = steps[id].parent;
    if (steps[id].stand_in && parent) rows[id] = rows[*parent];
  }
  return rows;
}

std::vector<std::vector<Row>> KernelsOfRows(const Report& report) {
  std::vector<std::vector<Row>> kernels(report.rows.size());
  if (report.by == Grouping::kKernel) return kernels;
  const auto owners = RowsOfSteps(report);
  std::vector<Row> all =
      BuildRows(report.profile, report.selection, report.counters, Grouping::kKernel, 0);
  std::stable_sort(all.begin(), all.end(),
                   [](const Row& a, const Row& b) { return a.total() > b.total(); });
  for (Row& kernel : all) {
    const auto owner = kernel.steps.empty() ? std::nullopt : owners[kernel.steps.front()];
    if (owner) kernels[*owner].push_back(std::move(kernel));
  }
  return kernels;
}

std::vector<Row> ModulesOf(const Report& report, const Row& row) {
  if (row.steps.empty()) return {};
  std::vector<Row> modules =
      RowsOfStep(report.profile, report.selection, row.steps.front(), Grouping::kModule, 0);
  if (modules.front().name == kTopLevel) modules.clear();
  return modules;
}

std::string_view NameWithin(const Row& module, const Row& row) {
  const std::string_view name = row.name;
  const bool is_inside = name.starts_with(module.name) && name.size() > module.name.size() + 1;
  return is_inside ? name.substr(module.name.size() + 1) : name;
}

}  // namespace opline
