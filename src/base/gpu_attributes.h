#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace opline {

// A property of a recording whose runs end with their last kernels.
inline constexpr const char* kDeviceTimerKey = "device_timer";

// What an NVIDIA GPU says of itself. A profile holds it as a property. What is 0 is unknown.
struct GpuAttributes {
  // `device` is as its kernels name it: "GPU 0".
  static std::string KeyFor(std::string_view device) { return "device " + std::string(device); }
  std::string ToText() const {
    std::string text;
    for (const std::uint64_t number : {capability, processors, clock_hz, bytes_per_second})
      text += std::to_string(number) + ",";
    return text + name;
  }

  std::string name;
  std::uint64_t capability = 0;  // 90 for 9.0.
  std::uint64_t processors = 0;
  std::uint64_t clock_hz = 0;
  std::uint64_t bytes_per_second = 0;
};

}  // namespace opline
