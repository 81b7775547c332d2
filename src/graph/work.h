#pragma once

#include <optional>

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

// The fewest bytes that one execution must read and write.
struct Traffic {
  double weights = 0;
  double activations = 0;
  bool tells_weights_apart = true;  // If not, all of it is under activations.
};

struct Work {
  std::optional<Arithmetic> arithmetic;
  std::optional<Traffic> traffic;
};

}  // namespace opline
