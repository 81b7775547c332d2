#pragma once

#include "exporters/exporter.h"

namespace opline {

Status CheckFolded(std::span<const Report> reports);
// A line for each row or device kernel: its modules, and its total in nanoseconds.
std::string WriteFolded(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
