#pragma once

#include "analysis/diff/diff.h"
#include "exporters/exporter.h"

namespace opline {

std::string WriteCsv(std::span<const Report> reports, const Screen& screen);

std::string WriteCsv(const Diff& diff);

}  // namespace opline
