#include "app/exporters.h"

#include <algorithm>

#include "app/runtimes.h"
#include "exporters/comparison_pages.h"
#include "exporters/html/html.h"
#include "exporters/json/comparisons.h"
#include "exporters/table/table.h"

namespace opline {

std::span<const Exporter> Exporters() {
  static const std::vector<Exporter> kAll = [] {
    std::vector<Exporter> all(GeneralExporters().begin(), GeneralExporters().end());
    for (const RuntimeInfo* runtime : Runtimes()) {
      for (const Exporter* exporter : runtime->exporters) all.push_back(*exporter);
    }
    return all;
  }();
  return kAll;
}

const Exporter& FindExporter(std::string_view name) {
  return *std::find_if(Exporters().begin(), Exporters().end() - 1,
                       [&](const Exporter& exporter) { return exporter.name == name; });
}

std::vector<std::string> EveryViewOf(const Diff& diff) {
  const Page page = PageOf(diff, kDefaultTop);
  return {JsonOf(diff, 0), WriteTable({&page, 1}, {}), HtmlOf(diff, 0)};
}

}  // namespace opline
