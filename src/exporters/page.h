#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What people read, before it is set for a terminal or as Markdown. Nothing here is escaped yet.
namespace opline {

// Where the text is going.
struct Screen {
  std::optional<std::size_t> columns;  // Empty for a file or pipe, where nothing is shortened.
  bool colour = false;
};

using Labelled = std::vector<std::pair<std::string, std::string>>;

struct Grid {
  // Says how a column is aligned, and how readily it is given up for want of room.
  enum class Role {
    kIndex,
    kName,
    kType,
    kShape,
    kNote,
    kBound,
    kWord,
    kCalls,
    kMedian,
    kSpread,
    kDetail,
    kRate,
    kNumber
  };

  struct Column {
    std::string title;
    Role role;
    std::vector<std::string> cells{};

    bool numeric() const { return role == Role::kIndex || role >= Role::kCalls; }
  };

  std::vector<Column> columns;  // Only those that tell something about these rows.
  std::vector<int> indents;     // Of each row's name.
  std::vector<double> bars;     // Each row's time, in any unit.
};

struct Page {
  Labelled header;          // The first line is the title.
  std::vector<Grid> grids;  // An empty one is left out.
  Labelled footer;
  Labelled advice{};
  std::vector<std::string> warnings{};
};

// Every row gives the same cells in the same order, so the first one makes the columns.
class GridBuilder {
 public:
  using Role = Grid::Role;

  void Row(int indent, double bar) {
    grid_.indents.push_back(indent);
    grid_.bars.push_back(bar);
    next_ = 0;
  }

  void Cell(std::string_view title, Role role, std::string text) {
    if (next_ == grid_.columns.size()) grid_.columns.push_back({std::string(title), role});
    grid_.columns[next_++].cells.push_back(std::move(text));
  }

  Grid Finish() && {
    std::erase_if(grid_.columns, [](const Grid::Column& column) {
      const auto is_dull = [&](const std::string& cell) {
        return cell.empty() || (column.role == Role::kCalls && cell == "1");
      };
      return column.role != Role::kName &&
             std::all_of(column.cells.begin(), column.cells.end(), is_dull);
    });
    return std::move(grid_);
  }

 private:
  Grid grid_;
  std::size_t next_ = 0;
};

}  // namespace opline
