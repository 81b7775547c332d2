#include "exporters/html/report_data.h"

#include <algorithm>
#include <map>

#include "analysis/row_parts.h"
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
  ReportData(const Report& report, const PageEvents& events, CompactJsonWriter& json)
      : report_(report), runs_(report.selection.runs), events_(events), json_(json) {}

  void Write() {
    json_.Key("report").Embed(JsonForPage(report_));
    WriteWords(HeaderLines(report_), FooterLines(report_), json_);
    json_.Field("title", report_.model.name);
    json_.KnownText("phase", report_.profile.names[report_.selection.phase.value_or(kNoName)]);
    json_.Field("by", GroupingName(report_.by));
    WriteLatencies();
    WriteRowParts();
    WriteFindings();
    WriteModules();
    Nanos origin = Nanos::max();
    for (const DrawnSeries& one : events_.series)
      origin = std::min(origin, one.points.front().time);
    json_.Key("series").Objects(events_.series, [&](const DrawnSeries& one) {
      WriteSeriesFields(one.series, Thin(one.points, kMostPoints), origin, json_);
    });
    WriteTimelines(report_, events_, json_);
  }

 private:
  // Against the runs' numbers.
  void WriteByRun(std::string_view key, const std::vector<Point>& points) {
    json_.Key(key).Object([&] { WritePoints(points, Nanos(0), json_); });
  }

  void WriteLatencies() {
    constexpr std::size_t kBins = 32;
    Outline outline(kExactPoints);
    Histogram histogram(report_.latencies.wall.value_or(Stats()),
                        std::min(kBins, 2 * runs_.size()));
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      const auto time = static_cast<double>(report_.profile.runs[runs_[i]].latency().count());
      outline.Add({Nanos(i + 1), time});
      histogram.Add(time);
    }
    WriteByRun("latencies", Thin(outline.Points(), kMostPoints));
    json_.Key("histogram").Object([&] {
      json_.Field("low_ns", histogram.low);
      json_.Field("high_ns", histogram.high);
      json_.Field("counts", histogram.counts);
      json_.Field("beyond", histogram.beyond);
    });
  }

  void WriteRowParts() {
    const std::size_t most =
        std::clamp(kMostRowPoints / events_.timelines.size() / (report_.rows.size() + 1),
                   kFewestPoints, kMostPoints);
    const std::vector<std::vector<const Row*>> kernels = KernelsOfRows(report_);
    auto of_row = kernels.begin();
    json_.Key("parts").Objects(report_.rows, [&](const Row& row) {
      const std::size_t runs = report_.by == Grouping::kThread ? 0 : runs_.size();
      WriteByRun("by_run", row.by_run.Thinned(runs, most));
      json_.Key("kernels").Objects(*of_row++, [&](const Row* kernel) {
        json_.Field("name", kernel->kernel);
        json_.Field("backend", kernel->backend);
        json_.Field("size", SizeText(kernel->launches));
        json_.Field("calls", kernel->calls);
        json_.Field("typical_ns", kernel->typical_ns.value_or(0));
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
      double typical_ns = 0;
    };
    std::vector<Part> parts = {{report_.model.name, std::nullopt, std::nullopt}};
    std::map<std::string, std::size_t> by_id;
    std::map<std::string_view, std::size_t> rows;
    for (std::size_t i = 0; i < report_.rows.size(); ++i) rows[report_.rows[i].id] = i;
    for (const Leaf& leaf : report_.leaves) {
      std::size_t parent = 0;
      for (const Leaf::Module& module : leaf.modules) {
        const auto [entry, is_new] = by_id.try_emplace(module.id, parts.size());
        if (is_new) parts.push_back({module.label, parent, std::nullopt});
        parent = entry->second;
      }
      const auto row = rows.find(leaf.row_id);
      parts.push_back(
          {leaf.name, parent, row == rows.end() ? std::nullopt : std::optional(row->second),
           (static_cast<double>(leaf.total.count()) - leaf.lost_ns) / report_.selection.divisor()});
    }
    for (std::size_t i = parts.size(); i-- > 1;)
      parts[parts[i].parent.value_or(0)].typical_ns += parts[i].typical_ns;
    if (by_id.empty()) parts.clear();
    json_.Key("modules").Objects(parts, [&](const Part& part) {
      json_.Field("name", part.name);
      json_.Field("parent", part.parent);
      json_.Field("row", part.row);
      json_.Field("typical_ns", part.typical_ns);
    });
  }

  const Report& report_;
  const SpillList<RunId>& runs_;
  const PageEvents& events_;
  CompactJsonWriter& json_;
};

}  // namespace

void WriteReportData(const Report& report, const PageEvents& events, CompactJsonWriter& json) {
  ReportData(report, events, json).Write();
}

void WriteWords(const Labelled& header, const Labelled& footer, CompactJsonWriter& json) {
  const auto line = [&](const auto& words) { json.Value(std::vector{words.first, words.second}); };
  json.Key("header").Array(header, line);
  json.Key("footer").Array(footer, line);
}

}  // namespace opline
