#pragma once

#include "exporters/exporter.h"

namespace opline {

std::span<const Exporter> Exporters();
// The name must be one of theirs.
const Exporter& FindExporter(std::string_view name);

}  // namespace opline
