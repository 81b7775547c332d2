#pragma once

#include <optional>

namespace opline {

enum class Bound { kCompute, kMemory, kOverhead };

// Of one execution of a layer, or of one run of a row.
struct Cost {
  std::optional<double> flops;
  std::optional<double> bytes;  // The fewest that must be read and written.
  std::optional<double> parameters;
  // These two need a roof.
  std::optional<double> least_ns;
  std::optional<Bound> bound;
  std::optional<double> weight_bytes{};      // Part of `bytes`.
  std::optional<double> least_compute_ns{};  // For its arithmetic alone. Only by layer.
  bool has_few_multiply_adds = false;        // So its FLOP/s are far below the peak's at best.

  std::optional<double> intensity() const {
    return flops && bytes > 0 ? std::optional(*flops / *bytes) : std::nullopt;
  }
};

}  // namespace opline
