#pragma once

#include "exporters/exporter.h"

namespace opline {

std::string WritePerfetto(std::span<const Report> reports, const Screen& screen);
std::string WriteChromeTrace(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
