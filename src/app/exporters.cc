#include "app/exporters.h"

#include <algorithm>

#include "app/runtimes.h"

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

}  // namespace opline
