#include "runtimes/openvino/import/counters.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "base/strings.h"
#include "kit/import/decimal.h"
#include "kit/import/log_text.h"
#include "kit/import/stated_total.h"
#include "kit/import/table_text.h"

namespace opline::openvino {
namespace {

// Empty if the word is no status.
std::optional<bool> DidRun(std::string_view status) {
  const std::string lower = AsciiLower(status);
  if (lower.ends_with("executed")) return true;
  return lower.ends_with("not_run") || lower.ends_with("optimized_out") ? std::optional(false)
                                                                        : std::nullopt;
}

// The word after a label, which a long one may touch. Empty if the label is absent.
std::string_view ValueOf(std::string_view line, std::string_view label) {
  const std::size_t found = line.find(label);
  if (found == std::string_view::npos) return "";
  line.remove_prefix(found + label.size());
  const std::string_view word = TakeWord(line);
  std::size_t end = word.size();
  for (const char* next : {"cpu", "realTime", "execType:"}) end = std::min(end, word.find(next));
  return word.substr(0, end);
}

// Microseconds, or Python's "0:00:01.000246".
std::optional<Nanos> ParseOldTime(std::string_view text) {
  static const RE2 clock(R"(0:(\d\d):(\d\d)(?:\.(\d{6}))?)");
  if (!Contains(text, ":")) return ParseTime(text, TimeUnit::kMicroseconds);
  int minutes = 0, seconds = 0;
  std::string micros;
  if (!RE2::FullMatch(text, clock, &minutes, &seconds, &micros)) return std::nullopt;
  return std::chrono::seconds(60 * minutes + seconds) +
         std::chrono::microseconds(ParseNumber<int>(micros).value_or(0));
}

class CounterReader {
 public:
  explicit CounterReader(Profile& profile) : profile_(profile) {}

  Result<std::vector<CounterTable>> Read(ByteStream& input) && {
    static const RE2 line_start(
        R"((?:\[ INFO \] )?(?:Sorted p|P)erformance counts|Total time:|layerName)", RE2::Latin1);
    ByteStream log = CleanLog(input, line_start);
    LineReader lines(log);
    for (std::string_view line; lines.Next(line);) {
      if (const Status added = Add(line, lines.line_was_ended()); !added) {
        return Error{fmt::format("on line {}, {}", lines.number(), added.error().what),
                     "give the file as benchmark_app wrote it; a spreadsheet can take a decimal "
                     "point for a mark of thousands"};
      }
    }
    OPLINE_TRY(log.status());
    CloseTable();
    if (all_skipped_ > 0) profile_.NoteLoss(Count(all_skipped_, "row") + " could not be read");
    return std::move(tables_);
  }

 private:
  Status Add(std::string_view line, bool is_whole) {
    static const RE2 command(R"(benchmark_app\S*\s(?:.*\s)?-m\s+(\S+))", RE2::Latin1);
    static const RE2 heading(R"(erformance counts (sorted )?(?:for (\d+)-th)?)", RE2::Latin1);
    std::string first, second;
    if (Contains(line, "layerType:")) {
      AddPrintedRow(line, is_whole);
    } else if (Contains(line, "Total time:")) {
      return AddPrintedTotal(line);
    } else if (Contains(line, "erformance counts ") &&
               RE2::PartialMatch(line, heading, &first, &second)) {
      CloseTable();
      open_.is_sorted = !first.empty();
      open_.begins_benchmark = open_.begins_benchmark || second == "0";
    } else if (Contains(line, "benchmark_app") && RE2::PartialMatch(line, command, &first)) {
      model_ = std::filesystem::path(first).filename();
    } else if (!ReadHeader(line) && separator_ != 0) {
      return AddCells(CellsOf(line), is_whole);
    }
    return {};
  }

  void AddPrintedRow(std::string_view line, bool is_whole) {
    static const RE2 start(R"((?:\[ INFO \])?(.*?)(?:Status\.)?(EXECUTED|NOT_RUN|OPTIMIZED_OUT))",
                           RE2::Latin1);
    const std::string_view milliseconds = ValueOf(line, "realTime (ms):");
    const std::optional<Nanos> time = milliseconds.empty()
                                          ? ParseOldTime(ValueOf(line, "realTime:"))
                                          : ParseMilliseconds(std::string(milliseconds));
    std::string name, status;
    if (!RE2::FullMatch(Trim(line.substr(0, line.find("layerType:"))), start, &name, &status) ||
        !time || *time < Nanos(0) || *time > std::chrono::hours(1) ||
        (!is_whole && !Contains(line, "cpu"))) {
      ++skipped_;
      return;
    }
    is_printed_ = true;
    // Rows that are posted alone do not show their prefix, but no name is so long.
    constexpr std::size_t kLongestName = 30;
    if (std::string_view words = Trim(name); words.size() > kLongestName)
      name = std::string(TakeLastWord(words));
    const bool ran = status == "EXECUTED";
    open_.rows.push_back({std::string(Trim(name)), std::string(ValueOf(line, "layerType:")),
                          std::string(ValueOf(line, "execType:")), ran, ran ? *time : Nanos(0)});
  }

  Status AddPrintedTotal(std::string_view line) {
    static const RE2 total(R"(Total time:\s*(\d[\d.:]*)\s*(milli|micro|)seconds)", RE2::Latin1);
    std::string number, unit;
    if (open_.rows.empty() || !RE2::PartialMatch(line, total, &number, &unit)) return {};
    if (unit.empty() && !Contains(number, ":")) number += "e6";
    const std::optional<Nanos> time =
        unit == "milli" ? ParseMilliseconds(number) : ParseOldTime(number);
    return time ? CloseWithTotal(*time) : Status();
  }

  std::vector<std::string> CellsOf(std::string_view line) const {
    if (separator_ != ' ') return SplitCells(line, separator_);
    std::vector<std::string> cells;
    for (std::string_view word; !(word = TakeWord(line)).empty();) cells.emplace_back(word);
    // Spaces do not keep empty cells.
    if (!cells.empty() && cells.front() == "Total")
      cells.insert(cells.begin() + 1, std::max<std::size_t>(columns_.time, 1) - 1, "");
    return cells;
  }

  bool ReadHeader(std::string_view line) {
    const std::string lower = AsciiLower(line);
    if (!Contains(lower, "execstatus") || !Contains(lower, "layername") ||
        !Contains(lower, "realtime"))
      return false;
    separator_ = std::max(SeparatorAfter(line, "layername"), SeparatorAfter(line, "execstatus"));
    if (separator_ == 0) separator_ = ' ';
    const std::vector<std::string> titles = CellsOf(lower);
    const auto column = [&](std::string_view title) {
      return static_cast<std::size_t>(
          std::find_if(titles.begin(), titles.end(),
                       [&](const std::string& one) { return one.starts_with(title); }) -
          titles.begin());
    };
    columns_ = {column("layername"), column("execstatus"), column("layertype"),
                column("exectype"),  column("realtime"),   titles.size() + 1};
    CloseTable();
    open_.is_sorted = Contains(lower, "proportion");
    return true;
  }

  Status AddCells(std::vector<std::string> cells, bool is_whole) {
    if (cells.empty()) return {};
    const bool has_time = cells.size() > columns_.time + (is_whole ? 0 : 1);
    cells.resize(std::max(cells.size(), columns_.count));
    const std::optional<Nanos> time = ParseMilliseconds(cells[columns_.time]);
    const std::optional<bool> ran = DidRun(cells[columns_.status]);
    if (!ran && AsciiLower(cells[columns_.name]) == "total" && time && has_time)
      return CloseWithTotal(*time);
    if (!ran) {
      skipped_ += open_.rows.empty() ? 0 : 1;  // Otherwise it is text around the table.
      return {};
    }
    if (*ran && !is_whole && !has_time) return {};
    if (*ran && (!time || *time > std::chrono::hours(1)))
      return Error{fmt::format("'{}' is not a time in milliseconds", cells[columns_.time])};
    is_printed_ = false;
    open_.rows.push_back({std::move(cells[columns_.name]), std::move(cells[columns_.type]),
                          std::move(cells[columns_.kernel]), *ran,
                          *ran ? time.value_or(Nanos(0)) : Nanos(0)});
    return {};
  }

  Status CloseWithTotal(Nanos stated) {
    // Each row is rounded to a microsecond, and a sorted table's total to ten.
    StatedTotal total{{}, stated, std::chrono::microseconds(std::ssize(open_.rows) + 10)};
    for (const CounterRow& row : open_.rows) total.rows = AddTimes(total.rows, row.time);
    // Python's benchmark_app leaves the whole seconds out of that total.
    if (open_.is_sorted && total.RowsExceed())
      total.stated += std::chrono::round<std::chrono::seconds>(total.rows - stated);
    // People shorten what they paste, and a spreadsheet may have changed any number of a file.
    if (total.RowsExceed() || (total.RowsFallShort() && !is_printed_ && skipped_ == 0))
      return Error{total.Text()};
    if (total.RowsFallShort()) profile_.NoteLoss("rows are missing: " + total.Text());
    open_.has_total = true;
    CloseTable();
    return {};
  }

  void CloseTable() {
    all_skipped_ += std::exchange(skipped_, 0);
    if (open_.rows.empty()) return;
    open_.model = model_;
    tables_.push_back(std::exchange(open_, {}));
  }

  struct Columns {
    std::size_t name, status, type, kernel, time;
    std::size_t count;  // One more than there are, for those that are absent.
  };

  Profile& profile_;
  std::vector<CounterTable> tables_;
  CounterTable open_;
  std::string model_;
  bool is_printed_ = false;
  char separator_ = 0;
  Columns columns_{};
  std::size_t skipped_ = 0;
  std::size_t all_skipped_ = 0;
};

}  // namespace

Result<std::vector<CounterTable>> ReadCounters(ByteStream& input, Profile& profile) {
  return CounterReader(profile).Read(input);
}

}  // namespace opline::openvino
