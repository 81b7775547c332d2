#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/report.h"

// The wording that the exporters share. Nothing here is escaped yet.
namespace opline {

std::string_view KindName(StepKind kind);
std::string_view LinkName(Link link);
std::string_view GroupingName(Grouping grouping);

// Three significant digits and a unit: "12.3 ms".
std::string DurationText(double nanoseconds);

using Labelled = std::vector<std::pair<std::string, std::string>>;

// What was measured, and the latency.
Labelled HeaderLines(const Report& report);
// How the time adds up, and what the rows leave out.
Labelled FooterLines(const Report& report);

// "1.25 MiB", "12.3 k", or a duration, by the unit.
std::string QuantityText(double value, std::string_view unit);
std::string PercentText(double fraction);
// "±4.2%", or nothing if the spread is unknown.
std::string SpreadText(const Stats& stats);

}  // namespace opline
