#pragma once

#include "exporters/exporter.h"

// As Arm Compute Library's benchmark framework prints its results. Each report is a test.
namespace opline {

std::string WriteAclJson(std::span<const Report> reports, const Screen& screen);
std::string WriteAclPretty(std::span<const Report> reports, const Screen& screen);

}  // namespace opline
