#pragma once

#include <optional>
#include <string_view>

#include "base/units.h"

namespace opline {

enum class TimeUnit { kMicroseconds = 3, kMilliseconds = 6 };

// From a number's digits to the nearest nanosecond: a time since 1970 has more of them than a
// double. Empty unless all of the text is a number, and that is under 70 years.
std::optional<Nanos> ParseTime(std::string_view text, TimeUnit unit);

}  // namespace opline
