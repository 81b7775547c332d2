#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/report.h"
#include "base/amounts.h"
#include "exporters/page.h"

// The wording that the exporters share. Nothing here is escaped yet.
namespace opline {

std::string_view KindName(StepKind kind);
std::string_view LinkName(Link link);
std::string_view BoundName(Bound bound);
std::string_view GroupingName(Grouping grouping);

// What was measured, and the latency.
Labelled HeaderLines(const Report& report);
// How the time adds up, and what the rows leave out.
Labelled FooterLines(const Report& report);

// "Conv +BatchNormalization +Relu", with repeats counted.
std::string TypeWithMembers(const Row& row, const Graph& graph);
std::string FindingText(const Finding& finding, const Graph& graph);
// "64x64 / 8x8" for the global and local size, or the bytes of a transfer.
std::string SizeText(const LaunchTotals& launches);
// Shortens a list of inputs, such as a decoder's caches: "past.*=1x8 (×60)".
std::string WithSeriesPooled(std::string_view inputs);
// "±4.2%", or nothing if the spread is unknown.
std::string SpreadText(const Stats& stats);

}  // namespace opline
