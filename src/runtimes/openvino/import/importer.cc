#include "runtimes/openvino/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/amounts.h"
#include "base/strings.h"
#include "kit/import/averages.h"
#include "kit/import/table_text.h"

namespace opline::openvino {
namespace {

constexpr std::string_view kRemedy =
    "give the file as benchmark_app wrote it; a spreadsheet can take a decimal point for a mark of "
    "thousands";

struct Entry {
  std::string name;
  std::string type;
  std::string kernel;
  bool ran = false;
  Nanos time{};
};

// The detailed report has a table for each request in flight.
class CounterReader {
 public:
  Result<Profile> Read(ByteStream& input) && {
    LineReader lines(input);
    for (std::string_view line; lines.Next(line);) {
      if (Contains(AsciiLower(line), "execstatus") && ReadHeader(line)) continue;
      if (separator_ == 0) continue;
      if (const Status added = AddRow(SplitCells(line, separator_), lines.line_was_ended()); !added)
        return Error{fmt::format("on line {}, {}", lines.number(), added.error().what),
                     std::string(kRemedy)};
    }
    OPLINE_TRY(input.status());
    if (tables_ == 0 && !open_table_.empty()) {
      profile_.NoteLoss("there is no Total row, so the file may be cut off");
      CloseTable();
    } else if (!open_table_.empty()) {
      profile_.NoteLoss("the last table is cut off, and is left out");
    }
    if (skipped_ > 0) profile_.NoteLoss(Count(skipped_, "row") + " could not be read");
    return Build();
  }

 private:
  bool ReadHeader(std::string_view line) {
    const char separator =
        std::max(SeparatorAfter(line, "layername"), SeparatorAfter(line, "execstatus"));
    const std::vector<std::string> titles = SplitCells(AsciiLower(line), separator);
    const auto column = [&](std::string_view title) {
      return static_cast<std::size_t>(
          std::find_if(titles.begin(), titles.end(),
                       [&](const std::string& one) { return one.starts_with(title); }) -
          titles.begin());
    };
    columns_ = {column("layername"), column("execstatus"), column("layertype"), column("exectype"),
                column("realtime")};
    if (std::max({columns_[0], columns_[1], columns_[4]}) == titles.size()) return false;
    separator_ = separator;
    return true;
  }

  Status AddRow(std::vector<std::string> cells, bool is_whole) {
    if (cells.empty()) return {};
    const bool has_time = cells.size() > columns_[4] + (is_whole ? 0 : 1);
    cells.resize(std::max(cells.size(), *std::max_element(columns_.begin(), columns_.end()) + 1));
    const std::string status = AsciiLower(cells[columns_[1]]);
    const std::optional<Nanos> time = ParseMilliseconds(cells[columns_[4]]);
    if (AsciiLower(cells[columns_[0]]) == "total" && status.empty() && time && has_time)
      return CheckTotal(*time);
    const bool ran = status.ends_with("executed");
    if (!ran && !status.ends_with("not_run") && !status.ends_with("optimized_out")) {
      skipped_ += open_table_.empty() ? 0 : 1;  // Otherwise it is text around the table.
      return {};
    }
    if (ran && !is_whole && !has_time) return {};
    if (ran && (!time || *time > std::chrono::hours(1)))
      return Error{fmt::format("'{}' is not a time in milliseconds", cells[columns_[4]])};
    open_table_.push_back(
        {cells[columns_[0]], cells[columns_[2]], cells[columns_[3]], ran, ran ? *time : Nanos(0)});
    return {};
  }

  Status CheckTotal(Nanos total) {
    Nanos sum{};
    for (const Entry& entry : open_table_) sum += entry.time;
    // Each row is rounded to a microsecond.
    if (skipped_ == 0 && std::chrono::abs(sum - total) >
                             total / 200 + std::ssize(open_table_) * std::chrono::microseconds(1)) {
      return Error{fmt::format("the total is {}, but the rows add up to {}",
                               DurationText(static_cast<double>(total.count())),
                               DurationText(static_cast<double>(sum.count())))};
    }
    CloseTable();
    return {};
  }

  void CloseTable() {
    tables_ += std::any_of(open_table_.begin(), open_table_.end(),
                           [](const Entry& entry) { return entry.ran; })
                   ? 1
                   : 0;
    for (const Entry& entry : std::exchange(open_table_, {})) {
      const auto [position, is_new] = positions_.try_emplace(entry.name, entries_.size());
      if (is_new) entries_.push_back({entry.name, entry.type, entry.kernel});
      Entry& all = entries_[position->second];
      all.ran = all.ran || entry.ran;
      all.time += entry.time;
    }
  }

  Result<Profile> Build() {
    if (tables_ == 0)
      return Error{"no layer in it was executed",
                   "run benchmark_app with -report_type average_counters"};
    AveragesBuilder builder(
        profile_, {.runtime = "OpenVINO", .properties = {{"timer", "built-in profiler"}}}, {});
    for (const Entry& entry : entries_) {
      if (!entry.ran) {
        if (!IsOneOf(entry.type, {"Input", "Const", "Constant", "Output", "Parameter", "Result"}))
          builder.model().removed.push_back(
              {builder.AddLayer(entry.name, entry.type), "optimized out"});
        continue;
      }
      Step step{.name = entry.name, .type = entry.type};
      if (entry.type == "Reorder") {
        step.kind = StepKind::kInserted;
      } else if (entry.name != "<Extra>") {
        step.kind = StepKind::kLayer;
        step.layers = {builder.AddLayer(entry.name, entry.type)};
        if (!IsOneOf(entry.kernel, {"", "undef", "<none>"}))
          builder.model().graph.nodes[step.layers.front()].attributes = {
              {"execType", entry.kernel}};
      }
      step.names_its_row = true;
      OPLINE_TRY(builder.AddStep(std::move(step), entry.time / tables_));
    }
    return std::move(profile_);
  }

  Profile profile_;
  char separator_ = 0;
  std::array<std::size_t, 5> columns_{};  // Name, status, type, kernel, time.
  std::vector<Entry> open_table_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> positions_;
  std::int64_t tables_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace

bool IsOpenVinoCounters(std::string_view first_bytes) {
  static const RE2 header(R"((?i)layerName[^\n]{1,80}execStatus|execStatus[^\n]{1,80}layerName)",
                          RE2::Latin1);
  return RE2::PartialMatch(first_bytes, header);
}

Result<Profile> ReadOpenVinoCounters(ByteStream& input) { return CounterReader().Read(input); }

}  // namespace opline::openvino
