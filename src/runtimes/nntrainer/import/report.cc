#include "runtimes/nntrainer/import/report.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/strings.h"
#include "kit/import/log_text.h"
#include "kit/import/table_text.h"

namespace opline::nntrainer {
namespace {

const RE2& HeaderOfTimes() {
  static const RE2 header(R"(\bkey[ \t]+avg[ \t]+min[ \t]+max[ \t]+sum\b)", RE2::Latin1);
  return header;
}

class ReportReader {
 public:
  void Add(std::string_view line, bool is_whole) {
    static const RE2 memory_header(R"(^event\s+size\s+total\b)", RE2::Latin1);
    static const RE2 peak(R"(^Max Memory Size = (\d{1,18}))", RE2::Latin1);
    if (IsHeaderOfTimes(line)) {
      EndReport();
      has_report_ = true;
      part_ = Part::kTimes;
    } else if (part_ == Part::kOutside || line.empty()) {
      return;
    } else if (line.starts_with("=====")) {
      if (part_ != Part::kTimes || (report_.keys.empty() && report_.blank.empty())) return;
      report_.has_whole_table = true;
      part_ = Part::kBetween;
    } else if (RE2::PartialMatch(line, memory_header)) {
      part_ = Part::kMemory;
    } else if (std::uint64_t bytes = 0; RE2::PartialMatch(line, peak, &bytes)) {
      if (is_whole) report_.peak = bytes;
      part_ = Part::kOutside;
    } else if (part_ == Part::kTimes) {
      AddKey(line);
    } else if (part_ == Part::kMemory && is_whole) {
      AddMemory(line);
    }
  }

  std::vector<Report> Finish() && {
    EndReport();
    return std::move(reports_);
  }

 private:
  enum class Part { kOutside, kTimes, kBetween, kMemory };

  void EndReport() {
    std::reverse(report_.keys.begin(), report_.keys.end());
    if (has_report_) reports_.push_back(std::exchange(report_, {}));
  }

  void AddKey(std::string_view line) {
    // The last column, a percentage, dates from 2021. A locale may have grouped the digits.
    static const RE2 row(
        R"((.*?)\s+(\d[\d,.']*)\s+\d[\d,.']*\s+\d[\d,.']*\s+(\d[\d,.']*)(?:\s+(?:[\d.,]+|-?nan|inf))?)",
        RE2::Latin1);
    std::string name, mean, sum;
    const auto micros = [](std::string digits) {
      std::erase_if(digits, [](char c) { return c < '0' || c > '9'; });
      return digits.size() <= 14 ? ParseNumber<std::int64_t>(digits) : std::nullopt;
    };
    if (RemoveSuffix(line, "less data then warmup")) {
      report_.blank.emplace_back(Trim(line));
    } else if (RE2::FullMatch(line, row, &name, &mean, &sum) && micros(mean) && micros(sum) &&
               micros(mean) <= micros(sum)) {
      report_.keys.push_back({name, std::chrono::microseconds(micros(mean).value_or(0)),
                              std::chrono::microseconds(micros(sum).value_or(0))});
    } else {
      ++report_.unread_lines;
    }
  }

  void AddMemory(std::string_view line) {
    // A label that fills its column touches the number before it.
    static const RE2 row(R"((DE)?ALLOC\s+(\d{1,15})\s+(\d{1,15})\s*(.*))", RE2::Latin1);
    MemoryRow read{MemoryRow::kAnnotation, 0, 0, std::string(line)};
    if (std::string undoes; RE2::FullMatch(line, row, &undoes, &read.size, &read.total, &read.text))
      read.kind = undoes.empty() ? MemoryRow::kAllocation : MemoryRow::kRelease;
    report_.memory.push_back(std::move(read));
  }

  Report report_;
  bool has_report_ = false;
  Part part_ = Part::kOutside;
  std::vector<Report> reports_;
};

}  // namespace

bool IsHeaderOfTimes(std::string_view text) { return RE2::PartialMatch(text, HeaderOfTimes()); }

std::vector<Report> ReadReports(ByteStream& input) {
  ReportReader reader;
  ByteStream log = CleanLog(input, HeaderOfTimes());
  LineReader lines(log);
  for (std::string_view line; lines.Next(line);) reader.Add(Trim(line), lines.line_was_ended());
  return std::move(reader).Finish();
}

}  // namespace opline::nntrainer
