#pragma once

#include <vector>

#include "analysis/selection.h"
#include "analysis/statistics.h"

namespace opline {

// The counted runs that were given one set of shapes.
struct InputsSummary {
  std::vector<Input> tensors;
  SpillList<std::uint32_t> positions;  // Among the counted runs, in order of time.
  std::optional<Stats> wall;
  std::size_t sets = 1;  // With several, it has the extents that they share.
};

// In order of first use. Past 256 sets of shapes, the last summary is of all the others.
std::vector<InputsSummary> SummarizeInputs(const Profile& profile, const Selection& selection);

// How large something is in the mean run.
struct InputSize {
  std::string name;
  std::string unit;
  double mean = 0;
  std::optional<Shape> shape{};  // If every run had the same.
};
// Of each input whose shapes are known.
std::vector<InputSize> SizesOfInputs(const Profile& profile, const Selection& selection);

// "x=1x3x?x? (4 sets of shapes)". Empty if they are unknown.
std::string InputsText(const Model& model, const std::vector<InputsSummary>& summaries);

}  // namespace opline
