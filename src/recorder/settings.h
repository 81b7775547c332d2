#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/units.h"

namespace opline::recorder {

// What a recording is to hold. The collector passes these on in the environment.
struct Settings {
  // `server_variable` switches `uses_server` on.
  static Result<Settings> FromEnvironment(const char* server_variable);
  // Every other variable is set, so that none is inherited.
  std::map<std::string, std::string> ToEnvironment() const;

  std::optional<Nanos> window() const {
    return keep_last_ms > 0 ? std::optional(std::chrono::milliseconds(keep_last_ms)) : std::nullopt;
  }

  // Events go to the server of kServerSink instead of the two below, and it selects counters.
  bool uses_server = false;
  std::string collector;  // These two are a CollectorAddress. It wins over `output`.
  std::string collector_access;
  std::string output;
  std::string instruments;
  std::string counters;
  std::uint32_t counter_period_us = 0;  // For these three, 0 is the default.
  std::uint32_t sample_every = 0;
  std::uint32_t keep_last_ms = 0;
};

}  // namespace opline::recorder
