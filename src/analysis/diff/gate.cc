#include "analysis/diff/gate.h"

#include <cmath>

namespace opline {

Gate DecideGate(const Change& change, double limit) {
  if (!change.interval || !change.ratio) return Gate::kUndecided;
  if (change.interval->low > 1 + limit) return Gate::kFailed;
  const bool passes = *change.ratio <= 1 + limit && change.interval->high <= 1 + 2 * limit;
  return passes ? Gate::kPassed : Gate::kUndecided;
}

std::optional<double> EffortToDecide(const Change& change, double limit) {
  if (!change.interval || !change.ratio) return std::nullopt;
  const double reach = std::log(change.interval->high / change.interval->low) / 2;
  const double goal = *change.ratio > 1 + limit ? 1 + limit : 1 + 2 * limit;
  // An interval narrows with the root of the rounds.
  return std::pow(reach / std::abs(std::log(*change.ratio / goal)), 2);
}

}  // namespace opline
