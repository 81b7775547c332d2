#pragma once

#include "exporters/exporter.h"

// As Arm Compute Library's benchmark framework prints its results. Each report is a test.
namespace opline {

Status WriteAclJson(std::span<const Report> reports, const Screen& screen, Sink& sink);
Status WriteAclPretty(std::span<const Report> reports, const Screen& screen, Sink& sink);

}  // namespace opline
