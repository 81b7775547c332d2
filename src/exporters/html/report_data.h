#pragma once

#include "analysis/report.h"
#include "exporters/html/page_events.h"
#include "exporters/json/json_writer.h"
#include "exporters/page.h"

// What the page draws, as web/data.ts describes it. It is no public format.
namespace opline {

void WriteReportData(const Report& report, const PageEvents& events, CompactJsonWriter& json);
void WriteWords(const Labelled& header, const Labelled& footer, CompactJsonWriter& json);

}  // namespace opline
