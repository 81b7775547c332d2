#pragma once

#include <string_view>

#include "analysis/diff/diff.h"
#include "analysis/report.h"
#include "exporters/json/json_writer.h"

// The tree of a model's modules, in the order of execution. Its leaves are rows by layer.
namespace opline {

// The few groups of operators that the page has colours for.
std::string_view ColourGroupOf(OperatorKind kind);

// The field "tree", and "flows" with the edges between its leaves.
void WriteModelTree(const Report& report, CompactJsonWriter& json);
// The field "tree", with both sides' times.
void WriteModelTree(const Diff& diff, std::size_t top, CompactJsonWriter& json);

}  // namespace opline
