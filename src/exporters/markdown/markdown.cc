#include "exporters/markdown/markdown.h"

#include "base/strings.h"
#include "base/text.h"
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

std::string Table(const Report& report) {
  const std::vector<Cells> rows = RowCells(report);
  const std::vector<Column> columns = UsefulColumns(report, rows);
  std::string out = "|";
  for (const Column& column : columns) out += " " + column.title + " |";
  out += "\n|";
  for (const Column& column : columns) out += column.numeric ? "--:|" : "---|";
  for (const Cells& row : rows) {
    out += "\n|";
    for (const Column& column : columns) {
      out += " ";
      for (int i = 0; column.cell == &Cells::name && i < row.indent; ++i) out += "&emsp;";
      out += Escape(row.*column.cell) + " |";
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
    if (!report.rows.empty()) blocks.push_back(Table(report));
    Labelled footer = FooterLines(report);
    for (const std::string& warning : report.warnings) footer.emplace_back("Warning", warning);
    blocks.push_back(Bullets(footer));
  }
  std::erase(blocks, "");
  return Join(blocks, "\n");
}

}  // namespace opline
