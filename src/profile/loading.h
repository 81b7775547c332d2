#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace opline {

// Where the time went before a model could run.
struct Loading {
  // Files store these numbers, which are those of the SDK.
  enum class Kind : std::uint8_t {
    kOther = 0,
    kReading = 1,
    kOptimizing = 2,
    kPacking = 3,
    kCompiling = 4
  };
  struct Phase {
    Kind kind;
    std::string name;  // It may be empty.
    Nanos time;
  };

  static Kind KindNumbered(std::uint32_t number) {
    return number <= static_cast<std::uint32_t>(Kind::kCompiling) ? static_cast<Kind>(number)
                                                                  : Kind::kOther;
  }
  // The numbers come from files, and their sum must not overflow.
  void Add(Kind kind, std::string name, Nanos time) {
    time = std::clamp(time, Nanos(0), kLongestDuration - total);
    phases.push_back({kind, std::move(name), time});
    total += time;
  }
  Nanos TimeOf(Kind kind) const {
    Nanos sum{};
    for (const Phase& phase : phases) sum += phase.kind == kind ? phase.time : Nanos(0);
    return sum;
  }

  std::vector<Phase> phases;
  Nanos total{};
  std::optional<std::uint64_t> page_faults;  // Of the loading thread.
};

}  // namespace opline
