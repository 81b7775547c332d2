#pragma once

#include "analysis/report.h"

namespace opline {

// One row that is to be explained. It refers to its report, which is by layer and has all its rows.
struct Explanation {
  const Report* report;
  const Row* row;
  std::vector<const Finding*> findings{};  // Those that name it.
  std::vector<const Row*> siblings{};      // The same layer in the other repeated blocks.
};

// The rows of the layer with this name or number, or else the costliest few of the module with this
// path, or else those whose names contain it.
Result<std::vector<Explanation>> ExplainLayer(std::span<const Report> reports,
                                              std::string_view wanted);
// Of the rows at these positions.
std::vector<Explanation> ExplainRows(const Report& report, std::span<const std::size_t> positions);
// The three with the most to gain. A layer of repeated blocks stands for all of them.
Result<std::vector<Explanation>> ExplainMostPromising(std::span<const Report> reports);

}  // namespace opline
