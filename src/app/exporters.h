#pragma once

#include "analysis/diff/diff.h"
#include "exporters/exporter.h"

namespace opline {

std::span<const Exporter> Exporters();
// The name must be one of theirs.
const Exporter& FindExporter(std::string_view name);

// For the Python package: as JSON, as a table, and as a page.
std::vector<std::string> EveryViewOf(const Diff& diff);

}  // namespace opline
