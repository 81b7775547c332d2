#pragma once

#include <string>
#include <string_view>

#include "analysis/report.h"

// What a report says of the time in which the program was not running.
namespace opline {

// How typical times were found: "context switches", "run totals", "fastest executions",
// "estimate" or "none".
std::string_view MethodName(const Report& report);

// Both are empty for a quiet machine.
std::string PreemptedLine(const Report& report);
std::string TypicalLine(const Report& report);

}  // namespace opline
