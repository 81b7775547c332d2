#include "profile/roof.h"

#include <cmath>

#include "base/strings.h"

namespace opline {
namespace {

std::string Whole(double value) { return std::to_string(std::llround(value)); }

std::optional<double> Rate(std::string_view text) {
  const auto rate = ParseNumber<std::uint64_t>(text);
  return rate > 0U ? std::optional(static_cast<double>(*rate)) : std::nullopt;
}

}  // namespace

std::optional<Roof> Roof::From(const Properties& properties) {
  const auto get = [&](const char* key) { return PropertyOf(properties, key); };
  Roof roof{.threads = ParseNumber<int>(get("roof_threads")).value_or(0),
            .instructions = std::string(get("roof_instructions")),
            .float32_flops = Rate(get("roof_float32_flops")).value_or(0),
            .int8_ops = Rate(get("roof_int8_ops")),
            .is_disturbed = properties.contains("roof_disturbed")};
  for (const std::string_view level : Split(get("roof_bandwidth"), ",")) {
    const std::vector<std::string_view> parts = Split(level, ":");
    if (parts.size() != 3 || !Rate(parts[2])) return std::nullopt;
    roof.levels.push_back(
        {std::string(parts[0]), ParseNumber<std::uint64_t>(parts[1]).value_or(0), *Rate(parts[2])});
  }
  return roof.threads > 0 && roof.float32_flops > 0 ? std::optional(roof) : std::nullopt;
}

Properties Roof::ToProperties() const {
  std::vector<std::string> bandwidths;
  for (const Level& level : levels) {
    bandwidths.push_back(level.name + ":" + std::to_string(level.capacity) + ":" +
                         Whole(level.bytes_per_second));
  }
  Properties properties = {{"roof_threads", std::to_string(threads)},
                           {"roof_instructions", instructions},
                           {"roof_float32_flops", Whole(float32_flops)},
                           {"roof_bandwidth", Join(bandwidths, ",")}};
  if (int8_ops) properties["roof_int8_ops"] = Whole(*int8_ops);
  if (is_disturbed) properties["roof_disturbed"] = "1";
  return properties;
}

double Roof::BandwidthFor(double bytes) const {
  for (const Level& level : levels) {
    if (bytes <= static_cast<double>(level.capacity)) return level.bytes_per_second;
  }
  return levels.back().bytes_per_second;
}

}  // namespace opline
