#include <unistd.h>

#include <algorithm>

#include "cli/console.h"
#include "cli/verbs.h"
#include "exporters/explanation_page.h"
#include "exporters/markdown/markdown.h"
#include "exporters/table/table.h"

namespace opline::cli {
namespace {

Status LoadAndExplain(const ExplainArguments& arguments) {
  // A program may make a model for each request.
  constexpr std::size_t kMostTables = 64;
  const View& view = arguments.source.view;
  OPLINE_LET(profile, Load(arguments.source));
  OPLINE_LET(reports, BuildReports(profile, {.selection = view.report.selection,
                                             .by = Grouping::kLayer,
                                             .for_people = true,
                                             .most_tables = kMostTables}));
  OPLINE_LET(explanations, arguments.layer ? ExplainLayer(reports, *arguments.layer)
                                           : ExplainMostPromising(reports));
  std::vector<Page> pages;
  std::vector<std::string> warnings;
  for (const Explanation& explanation : explanations) {
    pages.push_back(PageOf(explanation));
    for (const std::string& warning : explanation.report->warnings) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
  pages.back().warnings = warnings;
  const auto write = view.format == "markdown" ? WriteMarkdown : WriteTable;
  return Print(write(pages, DetectScreen(STDOUT_FILENO)), warnings, view, STDOUT_FILENO);
}

}  // namespace

int Explain(const ExplainArguments& arguments) {
  const Status status = LoadAndExplain(arguments);
  return status ? kSuccess : Fail(status.error());
}

}  // namespace opline::cli
