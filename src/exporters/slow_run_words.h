#pragma once

#include <string>
#include <string_view>

#include "analysis/report.h"
#include "exporters/page.h"

namespace opline {

// As JSON spells it.
std::string_view CauseName(SlowRun::Cause cause);
// "2027-01-01T02:28:16.123Z", or nothing if the profile does not say.
std::string TimeOfDay(const Profile& profile, Nanos time);
// A line for the slowest run of each cause.
void AddSlowRunLines(const Report& report, Labelled& lines);

}  // namespace opline
