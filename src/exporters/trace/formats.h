#pragma once

#include "exporters/exporter.h"

namespace opline {

Status WritePerfetto(std::span<const Report> reports, const Screen& screen, Sink& sink);
Status WriteChromeTrace(std::span<const Report> reports, const Screen& screen, Sink& sink);

}  // namespace opline
