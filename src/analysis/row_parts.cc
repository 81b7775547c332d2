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

std::vector<Leaf> LeavesOf(const Report& report) {
  const Profile& profile = report.profile;
  const Selection& selection = report.selection;
  const std::vector<Row> rows = BuildRows(profile, selection, report.counters, Grouping::kLayer, 0);
  std::vector<Leaf> leaves;
  IdVector<StepId, std::optional<std::size_t>> by_step(profile.steps.size());
  IdVector<StepId, bool> is_on_device(profile.steps.size(), false);
  for (const Row& row : rows) {
    if (row.steps.empty()) leaves.push_back({{}, row.id, row.name, row.total()});
    std::map<std::string, std::size_t> by_module;
    for (const StepId id : row.steps) {
      std::vector<Row> modules = RowsOfStep(profile, selection, id, Grouping::kModule, 0);
      const std::string module = modules.back().name;
      const auto [entry, is_new] = by_module.try_emplace(module, leaves.size());
      by_step[id] = entry->second;
      is_on_device[id] = row.device.has_value();
      if (!is_new) continue;
      if (module == kTopLevel) modules.clear();
      const bool is_inside = row.name.starts_with(module) && row.name.size() > module.size() + 1;
      leaves.push_back(
          {std::move(modules), row.id, row.name.substr(is_inside ? module.size() + 1 : 0)});
    }
  }
  const auto owner = [&](StepId id) {
    while (profile.steps[id].stand_in && profile.steps[id].parent)
      id = profile.steps[id].parent.value_or(id);
    return id;
  };
  for (std::size_t i = 0; i < profile.held.executions.size(); ++i) {
    const StepId step = profile.held.executions.step[i];
    const std::optional<std::size_t> leaf = by_step[owner(step)];
    if (leaf && !profile.steps[step].waits && !is_on_device[owner(step)] &&
        selection.Position(profile, i) != Selection::kNotCounted)
      leaves[*leaf].total += profile.held.executions.self[i];
  }
  for (const DeviceKernel& kernel : profile.held.kernels) {
    const auto leaf = kernel.place.step ? by_step[owner(*kernel.place.step)] : std::nullopt;
    if (!leaf || selection.Position(profile, kernel.place) == Selection::kNotCounted) continue;
    leaves[*leaf].total += kernel.duration;
    leaves[*leaf].kernels[kernel.name] += kernel.duration;
  }
  return leaves;
}

}  // namespace opline
