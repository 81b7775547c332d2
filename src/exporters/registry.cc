#include <array>

#include "exporters/csv/csv.h"
#include "exporters/exporter.h"
#include "exporters/folded/folded.h"
#include "exporters/html/html.h"
#include "exporters/json/json.h"
#include "exporters/markdown/markdown.h"
#include "exporters/model_explorer/overlay.h"
#include "exporters/pprof/pprof.h"
#include "exporters/report_page.h"
#include "exporters/table/table.h"
#include "exporters/trace/formats.h"

namespace opline {
namespace {

template <auto kWritePages>
Status AsPages(std::span<const Report> reports, const Screen& screen, Sink& sink) {
  sink.Write(kWritePages(PagesOf(reports), screen));
  return {};
}

// For what grows only with the rows.
template <std::string (*kWriteText)(std::span<const Report>, const Screen&)>
Status AsText(std::span<const Report> reports, const Screen& screen, Sink& sink) {
  sink.Write(kWriteText(reports, screen));
  return {};
}

Status CheckHasStacks(std::span<const Report> reports) {
  if (!reports.front().rows.empty()) return {};
  return Error{"this profile has no steps to make stacks of",
               "see what it has with 'opline report'"};
}

using enum Exporter::Reader;

constexpr std::array kExporters = {
    Exporter{"table", kPerson, AsPages<WriteTable>},
    Exporter{"json", kProgram, WriteJson},
    Exporter{"csv", kProgram, AsText<WriteCsv>},
    Exporter{"markdown", kPerson, AsPages<WriteMarkdown>},
    Exporter{.name = "html",
             .reader = kBrowser,
             .write = WriteHtml,
             .is_text = false,
             .wants_leaves = true},
    Exporter{.name = "perfetto",
             .reader = kViewer,
             .write = WritePerfetto,
             .is_foreign = true,
             .is_text = false},
    Exporter{.name = "chrome", .reader = kViewer, .write = WriteChromeTrace, .is_foreign = true},
    Exporter{.name = "model-explorer",
             .reader = kProgram,
             .write = AsText<WriteModelExplorer>,
             .is_foreign = true,
             .check = CheckModelExplorer},
    Exporter{.name = "folded",
             .reader = kViewer,
             .write = AsText<WriteFolded>,
             .is_foreign = true,
             .check = CheckHasStacks,
             .wants_leaves = true},
    Exporter{.name = "pprof",
             .reader = kViewer,
             .write = WritePprof,
             .is_foreign = true,
             .is_text = false,
             .check = CheckHasStacks,
             .wants_leaves = true},
};

}  // namespace

Result<std::vector<std::string>> Render(const Profile& profile, const Exporter& exporter,
                                        ReportOptions options, std::optional<std::size_t> top,
                                        const Screen& screen, Sink& sink) {
  constexpr std::size_t kMostTables = 10, kPatternsOnScreen = 12;
  options.for_people = exporter.reader != Exporter::Reader::kProgram;
  const bool is_page = exporter.reader == Exporter::Reader::kBrowser;
  if (is_page) options.run_detail = RunDetail::kOutline;
  options.wants_kernel_rows = is_page;
  options.wants_leaves = exporter.wants_leaves;
  // The page has the tree of modules anyway, and its table has no place for their totals.
  if (is_page && options.by == Grouping::kModule) {
    options.by = Grouping::kLayer;
    options.depth = 0;
  }
  options.is_text = exporter.for_people();
  options.top = top.value_or(exporter.for_people() ? kDefaultTop : 0);
  options.top_of_patterns = top.value_or(kPatternsOnScreen);
  if ((exporter.for_people() || is_page) && top != 0U) options.most_tables = kMostTables;
  OPLINE_LET(reports, BuildReports(profile, options));
  if (exporter.check != nullptr) OPLINE_TRY(exporter.check(reports));
  std::vector<std::string> warnings;
  for (const Report& report : reports)
    warnings.insert(warnings.end(), report.warnings.begin(), report.warnings.end());
  const Report& first = reports.front();
  if (exporter.is_foreign && !options.for_people && first.selections->models.size() > 1 &&
      !options.selection.model)
    warnings.push_back(OnlyOneModelText(first.model));
  OPLINE_TRY(exporter.write(reports, screen, sink));
  OPLINE_TRY(sink.status());
  return warnings;
}

std::span<const Exporter> GeneralExporters() { return kExporters; }

}  // namespace opline
