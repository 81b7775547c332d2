#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace opline {

// The most that some threads of a processor can do, in all, per second.
struct Roof {
  struct Level {
    std::string name;        // "L2", "memory".
    std::uint64_t capacity;  // Bytes, for all of the threads. Memory's is 0.
    double bytes_per_second;
  };

  // A recording holds it as properties of the machine. Empty if they are absent or unsound.
  static std::optional<Roof> From(const Properties& properties);
  Properties ToProperties() const;

  // That of the smallest level that holds so much.
  double BandwidthFor(double bytes) const;

  int threads = 0;
  std::string instructions;
  double float32_flops = 0;
  std::optional<double> int8_ops;
  std::vector<Level> levels;  // The nearest first.
  bool is_disturbed = false;  // Other work took the processors while it was measured.
};

}  // namespace opline
