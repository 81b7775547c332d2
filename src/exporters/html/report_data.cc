#include "exporters/html/report_data.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/row_parts.h"
#include "exporters/explanation_page.h"
#include "exporters/html/model_tree.h"
#include "exporters/html/timeline_data.h"
#include "exporters/json/json.h"
#include "exporters/words.h"

namespace opline {
namespace {

// These keep the file to a few megabytes, however long the recording.
constexpr std::size_t kMostRowPoints = 120'000;  // Of all rows together.
constexpr std::size_t kFewestPoints = 8, kMostPoints = 1000;

void WriteLines(std::string_view key, const Labelled& lines, CompactJsonWriter& json) {
  json.Key(key).Array(lines, [&](const auto& words) {
    json.Value(std::vector{words.first, words.second});
  });
}

class ReportData {
 public:
  ReportData(const Report& report, const PageEvents& events, CompactJsonWriter& json)
      : report_(report), runs_(report.selection.runs), events_(events), json_(json) {}

  void Write() {
    json_.Key("report").Embed(JsonForPage(report_));
    WriteWords(HeaderLines(report_), FooterLines(report_), json_);
    json_.Field("title", report_.model.name);
    json_.KnownText("phase", PhaseOf(report_.profile, report_.selection));
    json_.Field("by", GroupingName(report_.by));
    WriteLatencies();
    WriteRowParts();
    WriteFindings();
    WriteExplanations();
    WriteMemoryCourse();
    WriteModelTree(report_, json_);
    json_.Field("repeats_blocks", report_.model.repeats_blocks);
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
      json_.Field("title",
                  report_.by == Grouping::kLayer ? TitleOf(row, report_.model.graph) : row.name);
      json_.Field("group", ColourGroupOf(KindAsExecuted(report_.profile, row)));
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

  // What `explain` says of the costliest rows. It compares a layer with those of the other blocks,
  // so it needs all of them.
  void WriteExplanations() {
    constexpr std::size_t kMostExplained = 500;
    const bool is_possible = report_.by == Grouping::kLayer && report_.hidden_rows == 0;
    std::vector<std::size_t> positions(is_possible ? report_.rows.size() : 0);
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::stable_sort(positions, std::greater<>(),
                             [&](std::size_t i) { return report_.rows[i].typical_ns; });
    positions.resize(std::min(positions.size(), kMostExplained));
    json_.Key("explanations").Object([&] {
      for (const Explanation& explanation : ExplainRows(report_, positions))
        WriteLines(std::to_string(explanation.row - report_.rows.data()),
                   PageOf(explanation).header, json_);
    });
  }

  // What the run that needs the most holds during each of its steps.
  void WriteMemoryCourse() {
    IdMap<StepId, std::size_t> rows;
    for (std::size_t i = 0; i < report_.rows.size(); ++i) {
      for (const StepId step : report_.rows[i].steps) rows[step] = i;
    }
    json_.Key("memory_course").Array([&] {
      if (!report_.run_memory) return;
      for (const auto& [step, memory] : report_.run_memory->by_step) {
        const std::size_t* row = rows.Find(step);
        json_.Object([&, held = memory.held] {
          json_.Field("row", row != nullptr ? std::optional(*row) : std::nullopt);
          json_.Field("bytes", held);
        });
      }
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
  WriteLines("header", header, json);
  WriteLines("footer", footer, json);
}

}  // namespace opline
