#include "runtimes/tensorrt/import/log.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/strings.h"
#include "kit/import/table_text.h"

namespace opline::tensorrt {
namespace {

// Half of the last digit of a number of milliseconds.
Nanos RoundingOf(std::string_view number) {
  Nanos rounding = std::chrono::microseconds(500);
  for (std::size_t digit = number.find('.') + 1; digit < number.size(); ++digit) rounding /= 10;
  return rounding;
}

class LogReader {
 public:
  Result<std::vector<Timings>> Read(ByteStream& input) && {
    LineReader lines(input);
    for (std::string_view raw; lines.Next(raw);) {
      const std::string_view line = WithoutLevel(raw);
      // A row's name or its last number may be cut short.
      if (lines.line_was_ended() || line.ends_with(" Total") || line.ends_with(" 100.0")) Add(line);
    }
    OPLINE_TRY(input.status());
    return std::move(tables_);
  }

 private:
  // "[01/02/2025-10:00:00] [I]" is still there if a table was posted without its heading.
  static std::string_view WithoutLevel(std::string_view line) {
    const std::size_t level = line.find("[I] ");
    return Trim(level == std::string_view::npos ? line : line.substr(level + 3));
  }

  void Add(std::string_view line) {
    static const RE2 heading(R"(=== Profile \((\d{1,9}) iterations)", RE2::Latin1);
    static const RE2 model(R"(&&&& RUNNING.* --(?:onnx|loadEngine|uff|deploy)=(\S+))", RE2::Latin1);
    const bool is_open = !tables_.empty() && tables_.back().cut_off;
    std::string file;
    if (std::uint32_t runs = 0; Contains(line, "===") && RE2::PartialMatch(line, heading, &runs)) {
      Begin(runs > 0 ? std::optional(runs) : std::nullopt);
    } else if (Contains(line, "Avg.") && Contains(line, "Layer") && Contains(line, "Time")) {
      if (!is_open || !tables_.back().steps.empty()) Begin(std::nullopt);
      is_name_last_ = line.find("Layer") > line.find("Avg.");
      has_median_ = Contains(line, "Median");
    } else if (Contains(line, "&&&&") && RE2::PartialMatch(line, model, &file)) {
      model_ = std::filesystem::path(file).filename();
    } else if (is_open && AddRow(line)) {
      // Between two rows, a line without a level may be the rest of a name.
      const std::size_t bare_lines = std::exchange(bare_lines_, 0);
      if (tables_.back().steps.size() > 1) tables_.back().unread_rows += bare_lines;
    } else if (is_open) {
      // Other messages may land in a table.
      static const RE2 times(R"(\d\.\d+\s+\d+\.\d|^\.\.\.)", RE2::Latin1);
      const bool has_times = RE2::PartialMatch(line, times);
      tables_.back().unread_rows += has_times ? 1 : 0;
      bare_lines_ += !has_times && !Contains(line, "] [") && !line.empty() ? 1 : 0;
    }
  }

  void Begin(std::optional<std::uint64_t> runs) {
    tables_.push_back({.model = model_, .runs = runs, .cut_off = true});
    sum_ = rounding_ = Nanos(0);
  }

  bool AddRow(std::string_view line) {
    std::array<std::string_view, 4> cells;  // The sum, the mean, perhaps the median, the share.
    const std::size_t count = has_median_ ? 4 : 3;
    for (std::size_t i = 0; i < count; ++i) {
      if (is_name_last_) cells[i] = TakeWord(line);
      if (!is_name_last_) cells[count - 1 - i] = TakeLastWord(line);
    }
    const auto is_decimal = [](std::string_view cell) {
      return (Contains(cell, ".") && ParseNumber<double>(cell)) || cell.ends_with("nan");
    };
    Timings& table = tables_.back();
    // The mean has more digits than the sum, and so says more if there were few runs.
    const auto runs = static_cast<std::int64_t>(table.runs.value_or(1));
    const bool uses_mean = !table.runs || runs * RoundingOf(cells[1]) < RoundingOf(cells[0]);
    const std::string_view cell = cells[uses_mean ? 1 : 0];
    const std::int64_t factor = uses_mean ? runs : 1;
    const std::optional<Nanos> time = ParseMilliseconds(std::string(cell));
    const std::string_view name = Trim(line);
    if (!time || *time > Nanos(kMaxTimeNs / 2) / factor || name.empty() ||
        !std::all_of(cells.begin(), cells.begin() + count, is_decimal))
      return false;
    rounding_ = AddTimes(rounding_, RoundingOf(cell) * factor);
    if (name == "Total") {
      table.total = {sum_, *time * factor, rounding_};
      table.cut_off = false;
      return true;
    }
    table.steps.push_back({std::string(name), *time * factor,
                           has_median_ ? ParseMilliseconds(std::string(cells[2])) : std::nullopt});
    sum_ = AddTimes(sum_, *time * factor);
    return true;
  }

  std::vector<Timings> tables_;
  std::string model_;
  // As since TensorRT 8.6, until a header says otherwise.
  bool is_name_last_ = true;
  bool has_median_ = true;
  std::size_t bare_lines_ = 0;
  Nanos sum_{};
  Nanos rounding_{};
};

}  // namespace

Result<std::vector<Timings>> ReadLog(ByteStream& input) { return LogReader().Read(input); }

}  // namespace opline::tensorrt
