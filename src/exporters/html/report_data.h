#pragma once

#include "analysis/report.h"
#include "exporters/json/json_writer.h"
#include "exporters/page.h"

// What the page draws, as web/data.ts describes it. It is no public format.
namespace opline {

// The report is one of `reports`, which share the room in the file.
void WriteReportData(const Report& report, std::size_t reports, CompactJsonWriter& json);
void WriteWords(const Labelled& header, const Labelled& footer, CompactJsonWriter& json);

}  // namespace opline
