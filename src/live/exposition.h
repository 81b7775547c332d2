#pragma once

#include <cstdint>
#include <string>

#include "live/metrics.h"

namespace opline::live {

// How opline itself is doing.
struct Health {
  std::uint64_t dropped_events = 0;
  std::uint64_t dropped_runs = 0;
  std::uint64_t dropped_chunks = 0;
  std::uint64_t snapshots = 0;
  std::uint64_t failed_snapshots = 0;
  std::uint32_t sample_every = 1;
  Nanos lag{};
};

inline constexpr const char* kExpositionType = "text/plain; version=0.0.4; charset=utf-8";

// In Prometheus's text format.
std::string Exposition(const Metrics& metrics, const Health& health);

}  // namespace opline::live
