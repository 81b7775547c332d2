#pragma once

#include "exporters/exporter.h"

namespace opline {

// Model Explorer's "custom node data", for one model: each row's mean time, on its main layer.
Status CheckModelExplorer(std::span<const Report> reports);
std::string WriteModelExplorer(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
