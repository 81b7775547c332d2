#pragma once

#include "analysis/diff/diff.h"
#include "exporters/exporter.h"

// One file that needs no other. It holds the data, and the program under web/ that draws it.
namespace opline {

// The reports' rows must have kept their runs.
Status WriteHtml(std::span<const Report> reports, const Screen& screen, Sink& sink);
std::string HtmlOf(const Diff& diff, std::size_t top);

}  // namespace opline
