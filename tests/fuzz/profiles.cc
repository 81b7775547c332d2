// Whatever an importer accepts must also get through the analysis and every exporter.
#include "exporters/exporter.h"
#include "importers/load.h"
#include "models/tflite/reader.h"
#include "profile/stored.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  ByteStream input = ByteStream::FromBytes({data, size});
  // A converted profile lies behind checksums, which no mutation would pass.
  std::optional<Profile> profile = DecodeProfile({data, size});
  if (Result<Profile> loaded = LoadProfile(input, "input")) profile = std::move(*loaded);
  if (Result<Graph> graph = tflite::ReadGraph({data, size})) {
    const LayerCosts costs(*graph);
    for (const NodeId layer : graph->nodes.ids()) costs.Of(layer);
  }
  if (!profile) return 0;
  for (const Grouping by : {Grouping::kLayer, Grouping::kKernel, Grouping::kThread}) {
    ReportOptions options;
    options.by = by;
    options.keeps_runs = true;
    const auto reports = BuildReports(*profile, options);
    if (!reports) continue;
    for (const Exporter& exporter : Exporters()) {
      if (by == Grouping::kLayer || !exporter.is_foreign) exporter.write(*reports, {});
    }
  }
  return 0;
}
