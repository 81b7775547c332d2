#include "base/amounts.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace opline {

std::string PercentText(double fraction) {
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * fraction);
}

std::string QuantityText(double value, std::string_view unit) {
  if (unit == "ns") return DurationText(value);
  const bool bytes = unit == "bytes";
  constexpr std::array kBinary = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
  constexpr std::array kDecimal = {"", " k", " M", " G", " T", " P"};
  std::size_t power = 0;
  for (; std::abs(value) >= 999.5 && power + 1 < kBinary.size(); ++power)
    value /= bytes ? 1024 : 1000;
  return fmt::format("{:.3g}{}", value, (bytes ? kBinary : kDecimal)[power]);
}

std::string RateText(double value, std::string_view unit) {
  const std::string number = QuantityText(value, "");
  return number + (number.find(' ') == std::string::npos ? " " : "") + std::string(unit);
}

std::string DurationText(double nanoseconds) {
  double value = nanoseconds;
  for (const std::string_view unit : {"ns", "µs", "ms"}) {
    const int decimals = unit == "ns" || value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2);
    if (value < 999.5) return fmt::format("{:.{}f} {}", value, decimals, unit);
    value /= 1000;
  }
  return fmt::format("{:.{}f} s", value, value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2));
}

}  // namespace opline
