#pragma once

#include "analysis/report.h"
#include "exporters/json/json_writer.h"

namespace opline {

void WriteRowFields(const Report& report, const Row& row, JsonWriter& json);

// A report's other parts have these too.
void WriteStats(std::string_view key, const std::optional<Stats>& stats, JsonWriter& json);
void WriteAmount(std::string_view key, std::optional<double> value, JsonWriter& json);
void WriteTensorFields(const Tensor& tensor, JsonWriter& json);

}  // namespace opline
