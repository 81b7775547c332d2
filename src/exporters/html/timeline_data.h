#pragma once

#include "analysis/report.h"
#include "analysis/series.h"
#include "exporters/json/json_writer.h"

namespace opline {

// Those of the median and the slowest run, and of as many others as there is room for.
void WriteTimelines(const Report& report, const std::vector<Series>& series, std::size_t reports,
                    CompactJsonWriter& json);

void WritePoints(const std::vector<Point>& points, Nanos origin, CompactJsonWriter& json);
void WriteSeriesFields(const Series& series, const std::vector<Point>& points, Nanos origin,
                       CompactJsonWriter& json);

}  // namespace opline
