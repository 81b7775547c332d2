#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/report.h"

// The wording that the exporters share. Nothing here is escaped yet.
namespace opline {

std::string_view KindName(StepKind kind);
std::string_view LinkName(Link link);
std::string_view GroupingName(Grouping grouping);

// Three significant digits and a unit: "12.3 ms".
std::string DurationText(double nanoseconds);

using Labelled = std::vector<std::pair<std::string, std::string>>;

// What was measured, and the latency.
Labelled HeaderLines(const Report& report);
// How the time adds up, and what the rows leave out.
Labelled FooterLines(const Report& report);

// A row as people read it. Cells that do not apply are empty.
struct Cells {
  std::string index;
  std::string name;
  int indent = 0;
  std::string type;
  std::string shape;
  std::string calls;
  std::string mean;
  std::string spread;
  std::string median;
  std::string wait;
  std::string share;
  std::string note;
  double fraction = 0;  // Of the wall time.
};

struct Column {
  std::string title;
  std::string Cells::*cell;
  bool numeric;
};

std::vector<Cells> RowCells(const Report& report);
// Those that tell something about these rows.
std::vector<Column> UsefulColumns(const Report& report, const std::vector<Cells>& rows);

}  // namespace opline
