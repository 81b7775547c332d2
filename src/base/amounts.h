#pragma once

#include <string>
#include <string_view>

// Numbers as people read them.
namespace opline {

// Three significant digits and a unit: "12.3 ms".
std::string DurationText(double nanoseconds);
// "1.25 MiB", "12.3 k", or a duration, by the unit.
std::string QuantityText(double value, std::string_view unit);
// With a decimal prefix: "12.3 GB/s".
std::string RateText(double value, std::string_view unit);
std::string PercentText(double fraction);

}  // namespace opline
