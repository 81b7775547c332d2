#include "exporters/table/table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/strings.h"
#include "base/text.h"
#include "exporters/words.h"

namespace opline {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kCyan = "36";
constexpr std::size_t kGap = 2;
constexpr std::size_t kLabelWidth = 11;
constexpr std::size_t kBarWidth = 16;

std::string Pad(const std::string& text, std::size_t width, bool right) {
  const std::string space(width - std::min(DisplayWidth(text), width), ' ');
  return right ? space + text : text + space;
}

std::string Bar(double fraction, std::size_t width) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths =
      static_cast<std::size_t>(std::lround(fraction * static_cast<double>(8 * width)));
  std::string bar;
  for (std::size_t i = 0; i < eighths / 8; ++i) bar += "█";
  return bar + kEighths[eighths % 8];
}

// Drops whole members from "Conv +BatchNormalization +Relu", as half a type's name says nothing.
std::string ShortenType(std::string text, std::size_t width) {
  std::string suffix;
  for (int dropped = 1; DisplayWidth(text + suffix) > width; ++dropped) {
    const std::size_t last = text.rfind(" +");
    if (last == std::string::npos) return ShortenMiddle(text + suffix, width);
    const std::size_t times = text.find("×", last);
    if (times != std::string::npos) {
      dropped +=
          ParseNumber<int>(text.substr(times + std::string_view("×").size())).value_or(1) - 1;
    }
    text.resize(last);
    suffix = " +" + std::to_string(dropped);
  }
  return text + suffix;
}

// The widths of the columns and the bar.
class Layout {
 public:
  struct Sized : Column {
    std::size_t width;
  };

  Layout(const std::vector<Column>& useful, const std::vector<Cells>& rows,
         std::optional<std::size_t> limit) {
    for (const Column& column : useful) {
      std::size_t width = DisplayWidth(column.title);
      for (const Cells& row : rows) width = std::max(width, DisplayWidth(row.*column.cell));
      columns.push_back({column, width});
    }
    if (!limit) return;
    limit_ = *limit;
    // From what is missed least to what is missed most.
    Shrink(&Cells::type, 30);
    Shrink(&Cells::name, 52);
    Drop(&Cells::median);
    ShrinkBar(10);
    Shrink(&Cells::type, 20);
    Drop(&Cells::shape);
    Shrink(&Cells::name, 30);
    Shrink(&Cells::type, 14);
    ShrinkBar(6);
    Shrink(&Cells::name, 20);
    Drop(&Cells::calls);
    Drop(&Cells::type);
    ShrinkBar(0);
    Shrink(&Cells::name, 12);
    Drop(&Cells::index);
    Drop(&Cells::spread);
    Shrink(&Cells::note, 6);
    Shrink(&Cells::name, 4);
    Regrow(&Cells::name, rows);
    Regrow(&Cells::type, rows);
  }

  std::vector<Sized> columns;
  std::size_t bar = kBarWidth;

 private:
  std::size_t Total() const {
    std::size_t total = bar > 0 ? bar + 1 : 0;
    for (const Sized& column : columns) total += column.width + kGap;
    return total - kGap;
  }
  std::size_t Excess() const { return Total() - std::min(Total(), limit_); }

  void Shrink(std::string Cells::*cell, std::size_t least) {
    for (Sized& column : columns) {
      if (column.cell != cell || column.width <= least) continue;
      column.width -= std::min(Excess(), column.width - least);
    }
  }
  void ShrinkBar(std::size_t least) { bar -= std::min(Excess(), bar - least); }
  void Drop(std::string Cells::*cell) {
    if (Excess() > 0) std::erase_if(columns, [&](const Sized& one) { return one.cell == cell; });
  }
  // Dropping a column may have freed more than was needed.
  void Regrow(std::string Cells::*cell, const std::vector<Cells>& rows) {
    for (Sized& column : columns) {
      if (column.cell != cell) continue;
      std::size_t wanted = column.width;
      for (const Cells& row : rows) wanted = std::max(wanted, DisplayWidth(row.*cell));
      column.width = std::min(wanted, column.width + limit_ - std::min(Total(), limit_));
    }
  }

  std::size_t limit_ = 0;
};

class TableWriter {
 public:
  explicit TableWriter(const Screen& screen) : screen_(screen) {}

  std::string Write(std::span<const Report> reports) && {
    std::vector<std::string> warnings;
    for (const Report& report : reports) {
      if (!out_.empty()) out_ += "\n";
      for (const auto& [label, text] : HeaderLines(report)) Line(label, text, kDim);
      if (!report.rows.empty()) Rows(report);
      const Labelled footer = FooterLines(report);
      if (!footer.empty()) out_ += "\n";
      for (const auto& [label, text] : footer) Line(label, text, kDim);
      for (const std::string& warning : report.warnings) {
        if (std::find(warnings.begin(), warnings.end(), warning) != warnings.end()) continue;
        Line("Warning", warnings.emplace_back(warning), kYellow);
      }
    }
    return std::move(out_);
  }

 private:
  std::string Paint(std::string_view style, const std::string& text) const {
    if (!screen_.colour || text.empty()) return text;
    return "\x1b[" + std::string(style) + "m" + text + "\x1b[0m";
  }

  // Wraps between words, under the start of the text.
  void Line(const std::string& label, const std::string& text, std::string_view style) {
    const std::size_t width =
        std::max(screen_.columns.value_or(SIZE_MAX), kLabelWidth + 8) - kLabelWidth;
    out_ += Paint(style, Pad(label, kLabelWidth, false));
    std::size_t used = 0;
    const std::string printable = Printable(text);
    for (const std::string_view part : Split(printable, " ")) {
      const std::string word = ShortenMiddle(part, width);
      if (used > 0 && used + 1 + DisplayWidth(word) > width) {
        out_ += "\n" + std::string(kLabelWidth, ' ');
        used = 0;
      }
      out_ += used > 0 ? " " + word : word;
      used += DisplayWidth(word) + (used > 0 ? 1 : 0);
    }
    out_ += "\n";
  }

  void Rows(const Report& report) {
    std::vector<Cells> rows = RowCells(report);
    double largest = 0;
    for (Cells& row : rows) {
      row.name = std::string(2 * static_cast<std::size_t>(row.indent), ' ') + Printable(row.name);
      row.type = Printable(row.type);
      largest = std::max(largest, row.fraction);
    }
    const Layout layout(UsefulColumns(report, rows), rows, screen_.columns);
    std::vector<std::string> cells;
    for (const auto& column : layout.columns) {
      cells.push_back(Pad(ShortenMiddle(column.title, column.width), column.width, column.numeric));
    }
    out_ += "\n" + Paint(kBold, Join(cells, std::string(kGap, ' '))) + "\n";
    for (const Cells& row : rows) {
      cells.clear();
      for (const auto& column : layout.columns) cells.push_back(Cell(row, column));
      const std::string bar = largest > 0 ? Bar(row.fraction / largest, layout.bar) : "";
      out_ += Join(cells, std::string(kGap, ' ')) + (bar.empty() ? "" : " " + Paint(kCyan, bar));
      out_ += "\n";
    }
  }

  std::string Cell(const Cells& row, const Layout::Sized& column) const {
    const std::string& text = row.*column.cell;
    const std::string cell = Pad(column.cell == &Cells::type ? ShortenType(text, column.width)
                                                             : ShortenMiddle(text, column.width),
                                 column.width, column.numeric);
    if (column.cell == &Cells::note) return Paint(kYellow, cell);
    const bool minor = column.cell == &Cells::index || column.cell == &Cells::spread;
    return minor ? Paint(kDim, cell) : cell;
  }

  const Screen& screen_;
  std::string out_;
};

}  // namespace

std::string WriteTable(std::span<const Report> reports, const Screen& screen) {
  return TableWriter(screen).Write(reports);
}

}  // namespace opline
