#pragma once

#include <optional>
#include <vector>

#include "analysis/diff/parts.h"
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

// Gives the outputs that a runner left unnamed the names and types that the model declares.
void NameOutputs(std::vector<runner::Input>& outputs, const std::vector<Input>& declared);

// For two models, whose outputs may differ in name and precision. Empty if none can be compared, or
// if one differs in shape.
std::optional<OutputDifference> MeasureDifference(const std::vector<runner::Input>& a,
                                                  const std::vector<runner::Input>& b);

}  // namespace opline
