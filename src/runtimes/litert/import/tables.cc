#include "runtimes/litert/import/tables.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/table_text.h"

namespace opline::litert {
namespace {

// The first table after a heading is the run order. Those after it repeat its rows.
class TableReader {
 public:
  Result<Tables> Read(ByteStream& input) && {
    LineReader lines(input);
    for (std::string_view line; lines.Next(line);) {
      if (ReadHeading(line) || !in_regular_runs_) continue;
      if (Contains(line, "Timings (microseconds)")) {
        if (lines.line_was_ended()) ReadTimings(line);
      } else if (const std::string lower = AsciiLower(line);
                 Contains(lower, "node type") && Contains(lower, "times called")) {
        ReadHeader(line);
      } else if (state_ == State::kInTable && lines.line_was_ended()) {
        if (const Status added = AddRow(line); !added)
          return Error{fmt::format("on line {}, {}", lines.number(), added.error().what),
                       "give the file as benchmark_model wrote it"};
      }
    }
    OPLINE_TRY(input.status());
    return std::move(tables_);
  }

 private:
  enum class State { kBeforeTable, kInTable, kAfterTable };

  bool ReadHeading(std::string_view line) {
    static const RE2 subgraph(R"re(Subgraph \(index: (\d+)(?:[,;\s"]+name: ([^)]*))?\) profile)re",
                              RE2::Latin1);
    std::string index, name;
    if (Contains(line, "Benchmark Initialization") || Contains(line, "Regular Benchmark Runs")) {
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
    separator_ = SeparatorAfter(line, "node type");
    std::vector<std::string> titles = SplitCells(AsciiLower(line), separator_);
    if (std::exchange(state_, State::kAfterTable) != State::kBeforeTable) return;
    const auto column = [&](std::string_view title) {
      return std::find_if(titles.begin(), titles.end(),
                          [&](const std::string& one) { return Contains(one, title); }) -
             titles.begin();
    };
    type_ = column("node type");
    mean_ = column("avg");
    calls_ = column("times called");
    name_ = column("name");
    if (name_ != std::ssize(titles) - 1 || type_ >= mean_ || mean_ >= calls_ || calls_ >= name_)
      return;
    tables_.all.push_back({title_});
    state_ = State::kInTable;
  }

  Status AddRow(std::string_view line) {
    const std::vector<std::string> cells = SplitCells(line, separator_);
    if (cells.size() <= 1) return {};  // A heading, or a message.
    // CSV does not quote, so a type can take several cells. So can a name, which has tabs for
    // commas.
    const auto is_number = [](const std::string& cell) {
      return ParseMilliseconds(cell).has_value();
    };
    const std::ptrdiff_t extra =
        std::ssize(cells) <= type_
            ? 0
            : std::find_if(cells.begin() + type_ + 1, cells.end(), is_number) - cells.begin() -
                  type_ - 1;
    if (std::ssize(cells) <= name_ + extra) {
      ++tables_.skipped_rows;
      return {};
    }
    const std::optional<Nanos> mean = ParseMilliseconds(cells[mean_ + extra]);
    const auto calls = ParseNumber<std::uint32_t>(cells[calls_ + extra]);
    if (!mean)
      return Error{fmt::format("'{}' is not a time in milliseconds", cells[mean_ + extra])};
    if (!calls) return Error{fmt::format("'{}' is not a number of calls", cells[calls_ + extra])};
    tables_.all.back().rows.push_back({Join(std::span(cells).subspan(type_, extra + 1), ", "),
                                       Join(std::span(cells).subspan(name_ + extra), "\t "), *mean,
                                       *calls});
    return {};
  }

  void ReadTimings(std::string_view line) {
    if (state_ == State::kBeforeTable || tables_.all.empty() || tables_.all.back().timings) return;
    const auto value = [&](const std::string& key) {
      std::string number;
      RE2::PartialMatch(line, RE2("\\b" + key + R"(=([-+.\de]+))", RE2::Latin1), &number);
      return number;
    };
    const auto time = [&](const std::string& key) {
      return ParseTime(value(key), TimeUnit::kMicroseconds);
    };
    const auto runs = ParseNumber<std::uint32_t>(value("count"));
    if (runs > 0U)
      tables_.all.back().timings = {*runs, time("avg"), time("min"), time("max"), time("std")};
    state_ = State::kAfterTable;
  }

  Tables tables_;
  bool in_regular_runs_ = true;  // Old versions have no headings, and no other runs.
  State state_ = State::kBeforeTable;
  std::string title_;
  char separator_ = 0;
  std::ptrdiff_t type_ = 0, mean_ = 0, calls_ = 0, name_ = 0;
};

}  // namespace

Result<Tables> ReadTables(ByteStream& input) { return TableReader().Read(input); }

}  // namespace opline::litert
