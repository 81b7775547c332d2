#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "analysis/diff/change.h"

namespace opline {

// From the best to the worst.
enum class Gate { kPassed, kUndecided, kFailed };

inline std::string_view GateName(Gate gate) {
  return std::array{"passed", "undecided", "failed"}[static_cast<std::size_t>(gate)];
}

// It fails if the whole interval lies above the limit, a fraction. It passes if the estimate is
// within the limit, and the interval within twice that.
Gate DecideGate(const Change& change, double limit);

// How many times as much measuring would decide an undecided gate, if the estimate stayed as it is.
std::optional<double> EffortToDecide(const Change& change, double limit);

}  // namespace opline
