#include "exporters/table/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "base/strings.h"
#include "base/text.h"

namespace opline {
namespace {

using Role = Grid::Role;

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
  struct Sized : Grid::Column {
    std::size_t wanted;
    std::size_t width;
  };

  Layout(const Grid& grid, std::optional<std::size_t> limit) {
    for (const Grid::Column& column : grid.columns) {
      std::size_t width = DisplayWidth(column.title);
      for (const std::string& cell : column.cells) width = std::max(width, DisplayWidth(cell));
      columns.push_back({column, width, width});
    }
    if (!limit) return;
    limit_ = *limit;
    // From what is missed least to what is missed most.
    Shrink(Role::kType, 30);
    Shrink(Role::kName, 52);
    Drop(Role::kMedian);
    Drop(Role::kDetail);
    ShrinkBar(10);
    Shrink(Role::kType, 20);
    Drop(Role::kShape);
    Shrink(Role::kName, 30);
    Shrink(Role::kType, 14);
    ShrinkBar(6);
    Drop(Role::kRate);
    Drop(Role::kBound);
    Shrink(Role::kName, 20);
    Drop(Role::kCalls);
    Drop(Role::kType);
    ShrinkBar(0);
    Shrink(Role::kName, 12);
    Drop(Role::kIndex);
    Drop(Role::kSpread);
    Shrink(Role::kNumber, 9);
    Shrink(Role::kNote, 6);
    Shrink(Role::kName, 4);
    Regrow(Role::kName);
    Regrow(Role::kType);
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

  void Shrink(Role role, std::size_t least) {
    for (Sized& column : columns) {
      if (column.role != role || column.width <= least) continue;
      column.width -= std::min(Excess(), column.width - least);
    }
  }
  void ShrinkBar(std::size_t least) { bar -= std::min(Excess(), bar - least); }
  void Drop(Role role) {
    if (Excess() > 0) std::erase_if(columns, [&](const Sized& one) { return one.role == role; });
  }
  // Dropping a column may have freed more than was needed.
  void Regrow(Role role) {
    for (Sized& column : columns) {
      if (column.role != role) continue;
      column.width = std::min(column.wanted, column.width + limit_ - std::min(Total(), limit_));
    }
  }

  std::size_t limit_ = 0;
};

class TableWriter {
 public:
  explicit TableWriter(const Screen& screen) : screen_(screen) {}

  std::string Write(std::span<const Page> pages) && {
    for (const Page& page : pages) {
      if (!out_.empty()) out_ += "\n";
      for (const auto& [label, text] : page.header) Line(label, text, kDim);
      for (const Grid& grid : page.grids) {
        if (!grid.bars.empty()) Table(grid);
      }
      if (!page.footer.empty()) out_ += "\n";
      for (const auto& [label, text] : page.footer) Line(label, text, kDim);
      for (const std::string& warning : page.warnings) Line("Warning", warning, kYellow);
      if (!page.advice.empty()) out_ += "\n";
      for (const auto& [label, text] : page.advice) Line(label, text, kCyan);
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

  void Table(Grid grid) {
    for (Grid::Column& column : grid.columns) {
      column.title = Printable(column.title);
      for (std::size_t row = 0; row < column.cells.size(); ++row) {
        const auto indent =
            static_cast<std::size_t>(column.role == Role::kName ? 2 * grid.indents[row] : 0);
        column.cells[row] = std::string(indent, ' ') + Printable(column.cells[row]);
      }
    }
    const Layout layout(grid, screen_.columns);
    const double largest = *std::max_element(grid.bars.begin(), grid.bars.end());
    std::vector<std::string> cells;
    for (const auto& column : layout.columns) {
      cells.push_back(
          Pad(ShortenMiddle(column.title, column.width), column.width, column.numeric()));
    }
    std::string titles = Join(cells, std::string(kGap, ' '));
    out_ += "\n" + Paint(kBold, titles.erase(titles.find_last_not_of(' ') + 1)) + "\n";
    for (std::size_t row = 0; row < grid.bars.size(); ++row) {
      cells.clear();
      for (const auto& column : layout.columns) cells.push_back(Cell(column.cells[row], column));
      const std::string bar = largest > 0 ? Bar(grid.bars[row] / largest, layout.bar) : "";
      out_ += Join(cells, std::string(kGap, ' ')) + (bar.empty() ? "" : " " + Paint(kCyan, bar));
      out_.erase(out_.find_last_not_of(' ') + 1);
      out_ += "\n";
    }
  }

  std::string Cell(const std::string& text, const Layout::Sized& column) const {
    const std::string cell = Pad(column.role == Role::kType ? ShortenType(text, column.width)
                                                            : ShortenMiddle(text, column.width),
                                 column.width, column.numeric());
    if (column.role == Role::kNote) return Paint(kYellow, cell);
    const bool minor = column.role == Role::kIndex || column.role == Role::kSpread;
    return minor ? Paint(kDim, cell) : cell;
  }

  const Screen& screen_;
  std::string out_;
};

}  // namespace

std::string WriteTable(std::span<const Page> pages, const Screen& screen) {
  return TableWriter(screen).Write(pages);
}

}  // namespace opline
