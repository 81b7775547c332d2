#include "analysis/diff/teams.h"

#include <algorithm>
#include <cmath>

namespace opline {
namespace {

bool AllowFor(const std::array<double, 2>& fastest_ns, Change& change) {
  // They are few, and differ by this much through luck alone.
  constexpr double kLuck = 1.25;
  const double ratio = fastest_ns[1] / fastest_ns[0];
  if (!change.interval || !change.ratio || !std::isnormal(ratio) ||
      std::abs(std::log(ratio / *change.ratio)) < std::log(kLuck))
    return false;
  change.interval = change.interval->Including(ratio);
  return true;
}

}  // namespace

bool HasBusyTeam(const Part& part) {
  return std::ranges::any_of(part, [](const Side& side) {
    return 2 * std::ranges::count_if(side,
                                     [](const CountedRuns& process) {
                                       const Contention& contention = process.contention();
                                       return contention.has_team && contention.is_busy() &&
                                              !contention.is_oversubscribed;
                                     }) >=
           std::ssize(side);
  });
}

FastestRows::FastestRows(const Part& part) {
  for (const int side : {0, 1}) {
    for (const CountedRuns& process : part[side]) {
      for (const Row& row : process.rows()) {
        double& best = least_ns_[side].try_emplace(row.id, INFINITY).first->second;
        best = std::min(best, row.typical_ns.value_or(0));
      }
    }
  }
}

bool FastestRows::WidenLatency(Change& change) const {
  std::array<double, 2> sums{};
  for (const int side : {0, 1}) {
    for (const auto& [id, ns] : least_ns_[side]) sums[side] += ns;
  }
  return AllowFor(sums, change);
}

bool FastestRows::WidenRows(const std::array<std::vector<std::string>, 2>& ids,
                            Change& change) const {
  std::array<double, 2> sums{};
  for (const int side : {0, 1}) {
    for (const std::string& id : ids[side]) sums[side] += least_ns_[side].at(id);
  }
  return AllowFor(sums, change);
}

}  // namespace opline
