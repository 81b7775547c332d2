#pragma once

#include <vector>

#include "analysis/report.h"

namespace opline {

// Shapes are settled when a profile is read, and a selection made later may count more runs.
bool ShapesHold(const Report& report);

// A cold prefill is counted for want of any other, but what it spends on setting up cannot be
// gained. So this takes the gains from the findings too.
void WarnOfColdPrompt(Report& report);

// `rows` are all of the report's, before any are filtered out.
void AddWarnings(const std::vector<Row>& rows, bool for_people, Report& report);

}  // namespace opline
