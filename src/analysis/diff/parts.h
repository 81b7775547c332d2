#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/counted_runs.h"

namespace opline {

// How far two models' outputs lie apart, for the same inputs.
struct OutputDifference {
  double largest = 0;  // Relative to the largest value of its output in A.
  double largest_absolute = 0;
  std::optional<double> cosine;  // The lowest of any output.
};

// One model in one phase, on both sides.
using Part = std::array<Side, 2>;

// All that a diff compares.
struct Compared {
  std::vector<Part> parts;  // The first is the one whose rows are shown.
  // The sides took turns, and have equally many processes. Otherwise they have one each.
  bool interleaved = false;
  std::array<std::vector<std::string>, 2> unpaired{};  // What only one side ran.
  std::optional<OutputDifference> outputs{};
  std::vector<std::string> warnings{};
};

// Pairs the models and phases of two profiles: by name, and renamed ones by their cost.
Result<Compared> PairParts(std::vector<CountedRuns> a, std::vector<CountedRuns> b);

// "the input 'x' has 128 elements in A and 64 in B". Empty if the runs were of equal size, as far
// as is known.
std::optional<std::string> DifferenceInSize(const CountedRuns& a, const CountedRuns& b);

// A gate on unequal work would say nothing of the model.
Status CheckEqualWork(const Compared& compared);

}  // namespace opline
