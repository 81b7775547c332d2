#pragma once

#include "analysis/report.h"
#include "analysis/series.h"
#include "exporters/html/page_events.h"
#include "exporters/json/json_writer.h"

namespace opline {

void WriteTimelines(const Report& report, const PageEvents& events, CompactJsonWriter& json);

void WritePoints(const std::vector<Point>& points, Nanos origin, CompactJsonWriter& json);
void WriteSeriesFields(const Series& series, const std::vector<Point>& points, Nanos origin,
                       CompactJsonWriter& json);

}  // namespace opline
