#pragma once

#include "exporters/exporter.h"

namespace opline {

// A gzipped profile.proto, whose stacks are model, phase, modules, layer and kernel.
Status WritePprof(std::span<const Report> reports, const Screen& screen, Sink& sink);

}  // namespace opline
