#pragma once

#include "exporters/exporter.h"

namespace opline {

// A line for each row or device kernel: its modules, and its total in nanoseconds.
std::string WriteFolded(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
