#pragma once

#include <array>
#include <ctime>
#include <string>

#include "base/units.h"

namespace opline {

// The property of a recording that turns its times into those since 1970, when added to them.
inline constexpr const char* kEpochOffsetKey = "epoch_offset_ns";

inline Nanos SinceEpoch() { return std::chrono::system_clock::now().time_since_epoch(); }

// What turns a time of CLOCK_MONOTONIC into one since 1970, as the clock is set now.
inline Nanos EpochOffset() { return SinceEpoch() - MonotonicNow(); }

inline constexpr const char* kTimeInFileName = "%Y%m%dT%H%M%SZ";

// `format` is for strftime.
inline std::string UtcText(Nanos since_epoch, const char* format = "%FT%TZ") {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(since_epoch).count();
  std::tm parts{};
  std::array<char, 64> text{};
  if (gmtime_r(&seconds, &parts) != nullptr)
    std::strftime(text.data(), text.size(), format, &parts);
  return text.data();
}

}  // namespace opline
