#pragma once

#include <optional>
#include <vector>

#include "kit/runner/protocol.h"

namespace opline {

struct Agreement {
  // The largest, relative to its output's largest value. Empty if no output can be compared.
  std::optional<double> difference;
  bool holds = false;
};

// Floats may differ as rounding in another order makes them. Integers must be equal.
Agreement CompareOutputs(const std::vector<runner::Input>& expected,
                         const std::vector<runner::Input>& actual);

}  // namespace opline
