#include "analysis/diff/sweep.h"
#include "analysis/row_keys.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

namespace opline {
namespace {

Scaling Scale(const Sweep& sweep, const std::vector<Side>& sides, double risk,
              const std::function<std::vector<double>(const CountedRuns&)>& series) {
  std::vector<std::vector<Blocks>> blocks(sides.size());
  Scaling scaling;
  Change last;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    for (const CountedRuns& sample : sides[i]) blocks[i].push_back(sample.InBlocks(series(sample)));
    // By its ratio to the first, so that the machine's drift is in none of the differences.
    last = CompareRounds(blocks.front(), blocks[i], risk);
    const auto time =
        i > 0 && last.ratio && scaling.times_ns[0] ? *scaling.times_ns[0] * *last.ratio : last.b_ns;
    scaling.times_ns.push_back(time > 0 ? time : std::nullopt);
  }
  const double span = std::log(static_cast<double>(sweep.values.back()) /
                               static_cast<double>(sweep.values.front()));
  if (last.ratio) scaling.exponent = std::log(*last.ratio) / span;
  if (last.interval)
    scaling.exponent_interval = {std::log(last.interval->low) / span,
                                 std::log(last.interval->high) / span};
  return scaling;
}

}  // namespace

Sweep MakeSweep(std::string parameter, std::vector<std::int64_t> values,
                const std::vector<Side>& sides, Grouping by) {
  constexpr double kSweepRisk = 0.05;
  const CountedRuns& any = sides.front().front();
  Sweep sweep{any.model().name, std::move(parameter), std::move(values), sides.front().size(), by};
  sweep.phase = any.profile().names[any.selection().phase.value_or(kNoName)];
  sweep.warnings = any.model().warnings;
  sweep.wall = Scale(sweep, sides, kSweepRisk, &CountedRuns::Latencies);
  std::set<std::string> seen;
  std::map<std::string, std::size_t> positions;
  for (const Side& side : sides) {
    const CountedRuns& sample = side.front();
    for (const Row& row : sample.rows()) {
      if (!seen.insert(row.id).second) continue;
      const Row key = by == Grouping::kLayer
                          ? Row{.id = row.id, .name = row.name, .type = row.type}
                          : GroupOf(sample.profile(), sample.selection(), row, by);
      const auto [position, is_new] = positions.try_emplace(key.id, sweep.lines.size());
      if (is_new) sweep.lines.push_back({key.id, key.name, key.type, &sample.model().graph});
      Sweep::Line& line = sweep.lines[position->second];
      line.rows.push_back(row.id);
      line.layers.insert(line.layers.end(), row.layers.begin(), row.layers.end());
    }
  }
  for (Sweep::Line& line : sweep.lines) {
    line.scaling = Scale(sweep, sides, kSweepRisk / static_cast<double>(sweep.lines.size()),
                         [&](const CountedRuns& sample) { return sample.TimesOf(line.rows); });
  }
  std::stable_sort(sweep.lines.begin(), sweep.lines.end(),
                   [](const Sweep::Line& a, const Sweep::Line& b) {
                     return a.scaling.times_ns.back() > b.scaling.times_ns.back();
                   });
  return sweep;
}

}  // namespace opline
