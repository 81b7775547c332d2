#pragma once

#include <optional>

#include "graph/graph.h"

namespace opline {

// What one execution of a layer computes, as the model describes it.
struct Arithmetic {
  double multiply_adds = 0;
  double simple = 0;     // Additions, products, comparisons, conversions.
  double functions = 0;  // Divisions, roots, exponentials and the like.

  double flops() const { return 2 * multiply_adds + simple + functions; }
  Arithmetic operator*(double times) const {
    return {multiply_adds * times, simple * times, functions * times};
  }
  void operator+=(const Arithmetic& more) {
    multiply_adds += more.multiply_adds;
    simple += more.simple;
    functions += more.functions;
  }
};

// Empty for an operator without a rule, or if a shape that its rule needs is unknown.
std::optional<Arithmetic> ArithmeticOf(const Graph& graph, const Node& layer);

}  // namespace opline
