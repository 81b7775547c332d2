#pragma once

#include <unistd.h>

#include "cli/console.h"
#include "cli/view.h"
#include "exporters/comparison_pages.h"
#include "exporters/json/comparisons.h"
#include "exporters/markdown/markdown.h"
#include "exporters/table/table.h"

namespace opline::cli {

// As a table, Markdown or JSON, to standard output.
template <typename Comparison>
Status PrintComparison(const Comparison& comparison, const View& view) {
  const Page page = PageOf(comparison, view.top.value_or(kDefaultTop));
  if (view.format == "json")
    return Print(JsonOf(comparison, view.top.value_or(0)), page.warnings, view, STDOUT_FILENO);
  const auto write = view.format == "markdown" ? WriteMarkdown : WriteTable;
  return Print(write({&page, 1}, DetectScreen(STDOUT_FILENO)), page.warnings, view, STDOUT_FILENO);
}

}  // namespace opline::cli
