#include "exporters/markdown/markdown.h"

#include "base/strings.h"
#include "base/text.h"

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

std::string WriteMarkdown(std::span<const Page> pages, const Screen& /*screen*/) {
  std::vector<std::string> blocks;
  for (const Page& page : pages) {
    blocks.push_back("### " + Escape(page.header.front().second) + "\n");
    blocks.push_back(Bullets({page.header.begin() + 1, page.header.end()}));
    for (const Grid& grid : page.grids) {
      if (!grid.bars.empty()) blocks.push_back(Table(grid));
    }
    Labelled footer = page.footer;
    for (const std::string& warning : page.warnings) footer.emplace_back("Warning", warning);
    footer.insert(footer.end(), page.advice.begin(), page.advice.end());
    blocks.push_back(Bullets(footer));
  }
  std::erase(blocks, "");
  return Join(blocks, "\n");
}

}  // namespace opline
