#include "analysis/diff/waterfall.h"

#include <cmath>

#include "base/strings.h"

namespace opline {

std::vector<WaterfallStep> BuildWaterfall(const Diff& diff, std::size_t most_rows) {
  const Change& wall = diff.wall();
  if (!wall.a_ns || !wall.b_ns) return {};
  const double a = *wall.a_ns, b = *wall.b_ns;
  std::vector<WaterfallStep> steps;
  double reached = a;
  const auto add = [&](std::string name, double growth) -> WaterfallStep& {
    steps.push_back({std::move(name), std::nullopt, reached, reached + growth, std::nullopt});
    reached += growth;
    return steps.back();
  };
  double others = 0;
  for (std::size_t i = 0; i < diff.rows.size(); ++i) {
    const DiffRow& row = diff.rows[i];
    if (i >= most_rows) {
      others += row.growth_ns();
      continue;
    }
    WaterfallStep& step = add(diff.TitleOf(row), row.growth_ns());
    step.row = i;
    if (const auto& [before, interval] = std::tie(row.change.a_ns, row.change.interval);
        before && interval)
      step.interval = {step.from_ns + *before * (interval->low - 1),
                       step.from_ns + *before * (interval->high - 1)};
  }
  if (diff.rows.size() > most_rows) add(Count(diff.rows.size() - most_rows, "other row"), others);
  const bool is_net = diff.machine.is_confirmed && wall.ratio;
  const double machine = is_net ? b - a * wall.ratio.value_or(1) : 0;
  // Medians do not add up, and a device's time is not the host's.
  add("Not in any row", b - machine - reached);
  if (std::abs(machine) >= 1) add("The machine's speed", machine);
  return steps;
}

}  // namespace opline
