#pragma once

#include <string>
#include <string_view>

namespace opline::recorder {

// Empty if it is unknown.
std::string ProcessorName();

// From the text of /proc/cpuinfo, which on Arm has only numbers for each core. Where they differ:
// "4 x Arm Cortex-A55, 4 x Arm Cortex-A76".
std::string ArmCoresIn(std::string_view cpuinfo);

}  // namespace opline::recorder
