#include "runtimes/litert/import/tables.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/log_text.h"
#include "kit/import/table_text.h"

namespace opline::litert {
namespace {

// The CSV has a tab for each comma in a name, and a paste has spaces for the tab.
std::string WithCommas(std::string name) {
  static const RE2 blanks(R"(\t ?|  +)", RE2::Latin1);
  if (Contains(name, "\t") || Contains(name, "  ")) RE2::GlobalReplace(&name, blanks, ", ");
  return name;
}

// The cells of a row whose columns only spaces part: the type, `numbers` numbers, and the name.
std::vector<std::string> SplitAtSpaces(std::string_view line, std::ptrdiff_t numbers) {
  std::vector<std::string> cells(1);
  std::string_view rest = line;
  while (std::ssize(cells) <= numbers) {
    std::string_view word = TakeWord(rest);
    if (word.empty()) return {};
    RemoveSuffix(word, "%");
    if (ParseNumber<double>(word) && !cells.front().empty()) {
      cells.emplace_back(word);
    } else {
      cells = {std::string(Trim(line.substr(0, line.size() - rest.size())))};
    }
  }
  if (!Trim(rest).empty()) cells.emplace_back(Trim(rest));
  return cells;
}

// The first table after a heading is the run order. Those after it repeat its rows.
class TableReader {
 public:
  Result<Tables> Read(ByteStream& input) && {
    static const RE2 line_start(R"(\[node type\]|node type["\s,;]+(start|first))", RE2::Latin1);
    ByteStream log = CleanLog(input, line_start);
    LineReader lines(log);
    for (std::string_view line; lines.Next(line);) {
      if (ReadHeading(line) || !in_regular_runs_) continue;
      if (Contains(line, "Timings (microseconds)")) {
        const bool is_whole =
            lines.line_was_ended() || (Contains(line, " std=") && !line.ends_with('='));
        if (is_whole) ReadTimings(line);
      } else if (const std::string lower = AsciiLower(line);
                 Contains(lower, "node type") && Contains(lower, "times called")) {
        ReadHeader(lower);
      } else if (state_ == State::kInTable && lines.line_was_ended()) {
        if (const Status added = AddRow(line); !added)
          return Error{fmt::format("on line {}, {}", lines.number(), added.error().what),
                       "give the file as benchmark_model wrote it"};
      }
    }
    OPLINE_TRY(log.status());
    return std::move(tables_);
  }

 private:
  enum class State { kBeforeTable, kInTable, kAfterTable };

  bool ReadHeading(std::string_view line) {
    static const RE2 subgraph(R"re(Subgraph \(index: (\d+)(?:[,;\s"]+name: ([^)]*))?\) profile)re",
                              RE2::Latin1);
    static const RE2 graph(R"(\bGraph: \[(.*)\])", RE2::Latin1);
    std::string index, name;
    if (Contains(line, "Graph: [") && RE2::PartialMatch(line, graph, &name)) {
      model_ = std::filesystem::path(name).filename();
      has_primary_ = false;
      tables_.benchmarks.push_back({model_});
    } else if (Contains(line, "= Run Order =")) {
      // It belongs to the heading before it.
    } else if (Contains(line, "Benchmark Initialization") ||
               Contains(line, "Regular Benchmark Runs")) {
      in_regular_runs_ = Contains(line, "Regular");
      title_.clear();
    } else if (Contains(line, "Primary graph")) {
      title_.clear();
    } else if (Contains(line, "Delegate internal")) {
      title_ = "inside delegates";
    } else if (Contains(line, "Subgraph (") && RE2::PartialMatch(line, subgraph, &index, &name)) {
      title_ = "subgraph " + index + (name.empty() ? "" : " " + name);
    } else {
      return false;
    }
    state_ = State::kBeforeTable;
    return true;
  }

  void ReadHeader(std::string_view line) {
    if (std::exchange(state_, State::kAfterTable) != State::kBeforeTable) return;
    separator_ = SeparatorAfter(line, "node type");
    std::vector<std::string> titles = SplitCells(line, separator_ == 0 ? ']' : separator_);
    const auto column = [&](std::string_view title) {
      return std::find_if(titles.begin(), titles.end(),
                          [&](const std::string& one) { return Contains(one, title); }) -
             titles.begin();
    };
    type_ = column("node type");
    start_ = column("start");
    mean_ = column("avg");
    calls_ = column("times called");
    name_ = column("name");
    if (name_ != std::ssize(titles) - 1 || type_ >= mean_ || mean_ >= calls_ || calls_ >= name_)
      return;
    // Without its first lines, a further benchmark is known by its second primary graph.
    if (tables_.benchmarks.empty() || (title_.empty() && has_primary_))
      tables_.benchmarks.push_back({model_});
    has_primary_ = has_primary_ || title_.empty();
    tables_.benchmarks.back().tables.push_back({title_});
    state_ = State::kInTable;
  }

  Table& table() { return tables_.benchmarks.back().tables.back(); }

  // A type and a name may be several cells each, since CSV does not quote. This makes each one.
  std::vector<std::string> CellsOf(std::string_view line) const {
    std::vector<std::string> cells;
    if (separator_ != 0) cells = SplitCells(line, separator_);
    if (cells.size() <= 1) return SplitAtSpaces(line, name_ - type_ - 1);
    if (std::ssize(cells) <= name_) return {""};
    cells.erase(cells.begin(), cells.begin() + type_);
    const auto join = [&](auto first, auto end) {
      if (end - first <= 1) return;
      *first = Join(std::span(first, end), ", ");
      cells.erase(first + 1, end);
    };
    join(cells.begin(), std::find_if(cells.begin() + 1, cells.end(), [](const std::string& cell) {
           return ParseMilliseconds(cell).has_value();
         }));
    if (std::ssize(cells) > name_ - type_) join(cells.begin() + name_ - type_, cells.end());
    return cells;
  }

  Status AddRow(std::string_view line) {
    std::vector<std::string> cells = CellsOf(line);
    if (std::ssize(cells) <= name_ - type_) {
      // Otherwise it is a heading, or a message.
      static const RE2 part_of_row(R"(\d%|^\s*\.\.\.)", RE2::Latin1);
      tables_.skipped_rows += !cells.empty() || RE2::PartialMatch(line, part_of_row) ? 1 : 0;
      return {};
    }
    const auto cell = [&](std::ptrdiff_t column) -> std::string& { return cells[column - type_]; };
    const std::optional<Nanos> mean = ParseMilliseconds(cell(mean_));
    const auto calls = ParseNumber<std::uint32_t>(cell(calls_));
    if (!mean) return Error{fmt::format("'{}' is not a time in milliseconds", cell(mean_))};
    if (!calls) return Error{fmt::format("'{}' is not a number of calls", cell(calls_))};
    TableRow row{std::move(cell(type_)), WithCommas(std::move(cell(name_))), *mean, *calls};
    if (start_ > type_ && start_ < mean_) {
      row.share = ParseNumber<double>(cell(mean_ + 1)).value_or(0) / 100;
      row.first_begin = ParseMilliseconds(cell(start_)).value_or(Nanos(0));
      row.first_end = row.first_begin + ParseMilliseconds(cell(start_ + 1)).value_or(Nanos(0));
    }
    table().rows.push_back(std::move(row));
    return {};
  }

  void ReadTimings(std::string_view line) {
    if (std::exchange(state_, State::kBeforeTable) == State::kBeforeTable) return;
    if (tables_.benchmarks.empty() || tables_.benchmarks.back().tables.empty() || table().timings)
      return;
    const auto value = [&](const std::string& key) {
      std::string number;
      RE2::PartialMatch(line, RE2("\\b" + key + R"(=([-+.\de]+))", RE2::Latin1), &number);
      return number;
    };
    const auto time = [&](const std::string& key) {
      return ParseTime(value(key), TimeUnit::kMicroseconds);
    };
    const auto runs = ParseNumber<std::uint32_t>(value("count"));
    if (runs > 0U && Contains(line, "(all same)"))
      table().timings = {*runs, time("curr"), time("curr"), time("curr"), Nanos(0)};
    else if (runs > 0U)
      table().timings = {*runs, time("avg"), time("min"), time("max"), time("std")};
    table().last_total = time("curr");
  }

  Tables tables_;
  bool in_regular_runs_ = true;  // Old versions have no headings, and no other runs.
  State state_ = State::kBeforeTable;
  std::string model_;
  bool has_primary_ = false;
  std::string title_;
  char separator_ = 0;
  std::ptrdiff_t type_ = 0, start_ = 0, mean_ = 0, calls_ = 0, name_ = 0;
};

}  // namespace

Result<Tables> ReadTables(ByteStream& input) { return TableReader().Read(input); }

}  // namespace opline::litert
