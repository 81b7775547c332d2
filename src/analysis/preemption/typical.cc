#include "analysis/preemption/typical.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace opline {
namespace {

double MeanTime(const Selection& selection, Nanos total) {
  return static_cast<double>(total.count()) / selection.divisor();
}

bool HasTimes(const Selection& selection) { return !selection.has_runs || !selection.runs.empty(); }

}  // namespace

void AddTypicalTimes(const Selection& selection, const Losses& losses, std::vector<Row>& rows) {
  if (!HasTimes(selection)) return;
  std::unordered_map<std::string_view, Subtree*> modules;
  for (Row& row : rows) {
    if (!row.subtree) continue;
    row.subtree->typical_ns = MeanTime(selection, row.subtree->total);
    modules[row.id] = &*row.subtree;
  }
  for (Row& row : rows) {
    double lost = 0;
    for (const StepId step : row.steps) lost += row.device ? 0 : losses.Of(step);
    lost = std::min(lost / selection.divisor(), MeanTime(selection, row.total()));
    row.typical_ns = MeanTime(selection, row.total()) - lost;
    for (Subtree* module = row.subtree ? &*row.subtree : nullptr; module != nullptr;
         module = module->parent ? modules[*module->parent] : nullptr)
      module->typical_ns = std::max(module->typical_ns - lost, 0.0);
  }
}

void AddTypicalTimesOfKernels(const Selection& selection, const Losses& losses,
                              const std::vector<Row>& by_layer, std::vector<Row>& kernels) {
  if (!HasTimes(selection)) return;
  IdMap<StepId, double> kept;
  for (const Row& row : by_layer) {
    for (std::size_t i = 0; i < row.parts.size(); ++i) {
      const double host = std::max(static_cast<double>(row.parts[i].host.count()), 1.0);
      kept[row.steps[i]] = std::max(1 - losses.Of(row.steps[i]) / host, 0.0);
    }
  }
  for (Row& row : kernels) {
    const double* share = row.device || row.steps.empty() ? nullptr : kept.Find(row.steps.front());
    row.typical_ns = MeanTime(selection, row.total()) * (share != nullptr ? *share : 1);
  }
}

void AddTypicalTimesOfThreads(const Selection& selection, bool is_disturbed,
                              std::vector<Row>& rows) {
  for (Row& row : rows) {
    if (HasTimes(selection) && (row.device || !is_disturbed))
      row.typical_ns = MeanTime(selection, row.total());
  }
}

}  // namespace opline
