#pragma once

#include "exporters/exporter.h"

namespace opline {

std::string WriteJson(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
