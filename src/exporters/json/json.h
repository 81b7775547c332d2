#pragma once

#include "exporters/exporter.h"

namespace opline {

Status WriteJson(std::span<const Report> reports, const Screen& screen, Sink& sink);
// Without the other models and the runs of each set of inputs, which grow with the recording.
std::string JsonForPage(const Report& report);

}  // namespace opline
