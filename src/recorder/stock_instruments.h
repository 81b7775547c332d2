#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "recorder/instruments.h"

namespace opline::recorder {

// From "cpu_time,cycles:run" or "all". One that cannot work here says why in `unavailable`.
Result<Instruments> ChooseInstruments(std::string_view list);

// Any event of perf_event_open, by its type and config.
Instrument PerfInstrument(std::uint32_t type, std::uint16_t config);
// When counters take turns on the hardware, the count over the time that it ran stands for all of
// the time. NaN if it never ran.
double ScaleCount(std::uint64_t count, std::uint64_t enabled_ns, std::uint64_t running_ns);

// Closes the calling thread's counters, at its end or in a forked child.
void CloseThreadCounters();
// For an errno of perf_event_open.
std::string WhyNoPerf(int error);

}  // namespace opline::recorder
