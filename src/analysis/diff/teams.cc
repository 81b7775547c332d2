#include "analysis/diff/teams.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace opline {
namespace {

// Each row at its best in any process.
double FastestRun(const Side& side) {
  std::unordered_map<std::string_view, double> least;
  for (const CountedRuns& process : side) {
    for (const Row& row : process.rows()) {
      double& best = least.try_emplace(row.id, INFINITY).first->second;
      best = std::min(best, row.typical_ns.value_or(0));
    }
  }
  double sum = 0;
  for (const auto& [id, ns] : least) sum += ns;
  return sum;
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

void AllowForFastest(const Part& part, Change& wall) {
  // They are few, and differ by this much through luck alone.
  constexpr double kLuck = 1.25;
  if (!wall.interval || !wall.ratio || !HasBusyTeam(part)) return;
  const double fastest = FastestRun(part[1]) / FastestRun(part[0]);
  if (!std::isnormal(fastest) || std::abs(std::log(fastest / *wall.ratio)) < std::log(kLuck))
    return;
  wall.interval = {std::min(wall.interval->low, fastest), std::max(wall.interval->high, fastest)};
}

}  // namespace opline
