#pragma once

#include "exporters/exporter.h"

namespace opline {

std::string WriteTable(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
