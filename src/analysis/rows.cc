#include "analysis/rows.h"

#include "analysis/step_rows.h"
#include "analysis/threads.h"

namespace opline {

std::optional<double> Row::PerSecond(std::optional<double> amount) const {
  if (!amount || !per_run || !(typical_ns > 0) || launch_only || is_too_short) return std::nullopt;
  return *amount / typical_ns.value_or(1) * 1e9;
}

std::optional<double> Row::headroom_ns() const {
  if (!cost.least_ns || !per_run || !typical_ns || launch_only) return std::nullopt;
  return std::max(*typical_ns - *cost.least_ns, 0.0);
}

std::string TitleOf(const Row& row, const Graph& graph) {
  return row.kind == StepKind::kLayer ? WithModule(row.name, graph.nodes[row.layers.front()])
                                      : row.name;
}

std::unique_ptr<RowBuilder> MakeRowBuilder(const Profile& profile, const Census& census,
                                           const Selection& selection, const CounterTable& counters,
                                           const RowOptions& options) {
  if (options.by == Grouping::kThread) return MakeThreadRowBuilder(profile, options.plan);
  return MakeStepRowBuilder(profile, census, selection, counters, options);
}

}  // namespace opline
