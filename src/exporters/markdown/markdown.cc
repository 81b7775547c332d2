#include "exporters/markdown/markdown.h"

#include "base/strings.h"
#include "base/text.h"
#include "exporters/grid.h"
#include "exporters/words.h"

namespace opline {
namespace {

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    if (Contains("\\`*_[]<>|~&$!@", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string Bullets(const Labelled& lines) {
  std::string out;
  for (const auto& [label, text] : lines) out += "- **" + label + ":** " + Escape(text) + "\n";
  return out;
}

std::string Table(const Grid& grid) {
  std::string out = "|";
  for (const Grid::Column& column : grid.columns) out += " " + Escape(column.title) + " |";
  out += "\n|";
  for (const Grid::Column& column : grid.columns) out += column.numeric() ? "--:|" : "---|";
  for (std::size_t row = 0; row < grid.indents.size(); ++row) {
    out += "\n|";
    for (const Grid::Column& column : grid.columns) {
      out += " ";
      for (int i = 0; column.role == Grid::Role::kName && i < grid.indents[row]; ++i)
        out += "&emsp;";
      out += Escape(column.cells[row]) + " |";
    }
  }
  return out + "\n";
}

}  // namespace

std::string WriteMarkdown(std::span<const Report> reports, const Screen& /*screen*/) {
  std::vector<std::string> blocks;
  for (const Report& report : reports) {
    Labelled header = HeaderLines(report);
    blocks.push_back("### " + Escape(header.front().second) + "\n");
    header.erase(header.begin());
    blocks.push_back(Bullets(header));
    for (const Grid& grid : Grids(report)) blocks.push_back(Table(grid));
    Labelled footer = FooterLines(report);
    for (const std::string& warning : report.warnings) footer.emplace_back("Warning", warning);
    blocks.push_back(Bullets(footer));
  }
  std::erase(blocks, "");
  return Join(blocks, "\n");
}

}  // namespace opline
