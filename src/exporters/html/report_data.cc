#include "exporters/html/report_data.h"

#include <algorithm>
#include <map>

#include "analysis/row_parts.h"
#include "analysis/series.h"
#include "exporters/html/timeline_data.h"
#include "exporters/json/json.h"
#include "exporters/words.h"

namespace opline {
namespace {

// These keep the file to a few megabytes, however long the recording.
constexpr std::size_t kMostRowPoints = 120'000;  // Of all rows together.
constexpr std::size_t kFewestPoints = 8, kMostPoints = 1000;

class ReportData {
 public:
  ReportData(const Report& report, std::size_t reports, CompactJsonWriter& json)
      : report_(report), runs_(report.selection.runs), reports_(reports), json_(json) {}

  void Write() {
    json_.Key("report").Embed(WriteJson({&report_, 1}, {}));
    WriteWords(HeaderLines(report_), FooterLines(report_), json_);
    json_.Field("title", report_.model.name);
    json_.KnownText("phase", report_.profile.names[report_.selection.phase.value_or(kNoName)]);
    json_.Field("by", GroupingName(report_.by));
    WriteLatencies();
    WriteRowParts();
    WriteFindings();
    WriteModules();
    const std::vector<Series> series = BuildSeries(report_.profile, report_.counters);
    Nanos origin = Nanos::max();
    for (const Series& one : series) origin = std::min(origin, one.points.front().time);
    json_.Key("series").Objects(series, [&](const Series& one) {
      WriteSeriesFields(one, Thin(one.points, kMostPoints), origin, json_);
    });
    WriteTimelines(report_, series, reports_, json_);
  }

 private:
  // Against the runs' numbers.
  void WriteByRun(std::string_view key, const std::vector<double>& times, std::size_t most) {
    std::vector<Point> points;
    points.reserve(times.size());
    for (const double time : times) points.push_back({Nanos(points.size() + 1), time});
    json_.Key(key).Object([&] { WritePoints(Thin(points, most), Nanos(0), json_); });
  }

  void WriteLatencies() {
    constexpr std::size_t kBins = 32;
    std::vector<double> times;
    times.reserve(runs_.size());
    for (const RunId run : runs_)
      times.push_back(static_cast<double>(report_.profile.runs[run].duration.count()));
    WriteByRun("latencies", times, kMostPoints);
    const Histogram histogram = MakeHistogram(times, kBins);
    json_.Key("histogram").Object([&] {
      json_.Field("low_ns", histogram.low);
      json_.Field("high_ns", histogram.high);
      json_.Field("counts", histogram.counts);
      json_.Field("beyond", histogram.beyond);
    });
  }

  void WriteRowParts() {
    const std::size_t most = std::clamp(kMostRowPoints / reports_ / (report_.rows.size() + 1),
                                        kFewestPoints, kMostPoints);
    const std::vector<std::vector<Row>> kernels = KernelsOfRows(report_);
    auto of_row = kernels.begin();
    json_.Key("parts").Objects(report_.rows, [&](const Row& row) {
      std::vector<double> times(report_.by == Grouping::kThread ? 0 : runs_.size());
      if (!times.empty()) row.by_run.AddTo(times);
      WriteByRun("by_run", times, most);
      json_.Key("kernels").Objects(*of_row++, [&](const Row& kernel) {
        json_.Field("name", kernel.kernel);
        json_.Field("backend", kernel.backend);
        json_.Field("size", SizeText(kernel.launches));
        json_.Field("calls", kernel.calls);
        json_.Field("total_ns", kernel.total());
      });
    });
  }

  // The row that each finding is most about.
  void WriteFindings() {
    std::map<NodeId, std::size_t> rows;
    for (std::size_t i = 0; i < report_.rows.size(); ++i) {
      for (const NodeId layer : report_.rows[i].layers) rows.try_emplace(layer, i);
    }
    json_.Key("finding_rows").Array(report_.findings, [&](const Finding& finding) {
      const auto row = finding.layers.empty() ? rows.end() : rows.find(finding.layers.front());
      json_.Value(row == rows.end() ? std::nullopt : std::optional(row->second));
    });
  }

  // A parent comes before what is in it, and the leaves are rows.
  void WriteModules() {
    struct Part {
      std::string name;
      std::optional<std::size_t> parent;
      std::optional<std::size_t> row;
      Nanos total{};
    };
    std::vector<Part> parts = {{report_.model.name, std::nullopt, std::nullopt}};
    std::map<std::string, std::size_t> by_id;
    std::map<std::string_view, std::size_t> rows;
    for (std::size_t i = 0; i < report_.rows.size(); ++i) rows[report_.rows[i].id] = i;
    for (const Leaf& leaf : LeavesOf(report_)) {
      std::size_t parent = 0;
      for (const Row& module : leaf.modules) {
        const auto [entry, is_new] = by_id.try_emplace(module.id, parts.size());
        if (is_new)
          parts.push_back({module.subtree.value_or(Subtree()).label, parent, std::nullopt});
        parent = entry->second;
      }
      const auto row = rows.find(leaf.row_id);
      parts.push_back({leaf.name, parent,
                       row == rows.end() ? std::nullopt : std::optional(row->second), leaf.total});
    }
    for (std::size_t i = parts.size(); i-- > 1;)
      parts[parts[i].parent.value_or(0)].total += parts[i].total;
    if (by_id.empty()) parts.clear();
    json_.Key("modules").Objects(parts, [&](const Part& part) {
      json_.Field("name", part.name);
      json_.Field("parent", part.parent);
      json_.Field("row", part.row);
      json_.Field("total_ns", part.total);
    });
  }

  const Report& report_;
  const std::vector<RunId>& runs_;
  std::size_t reports_;
  CompactJsonWriter& json_;
};

}  // namespace

void WriteReportData(const Report& report, std::size_t reports, CompactJsonWriter& json) {
  ReportData(report, reports, json).Write();
}

void WriteWords(const Labelled& header, const Labelled& footer, CompactJsonWriter& json) {
  const auto line = [&](const auto& words) { json.Value(std::vector{words.first, words.second}); };
  json.Key("header").Array(header, line);
  json.Key("footer").Array(footer, line);
}

}  // namespace opline
