// Whatever an importer accepts must also get through the analysis and every exporter.
#include "exporters/exporter.h"
#include "importers/load.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace opline;
  ByteStream input = ByteStream::FromBytes({data, size});
  const Result<Profile> profile = LoadProfile(input, "input");
  if (!profile) return 0;
  for (const Grouping by : {Grouping::kLayer, Grouping::kKernel, Grouping::kThread}) {
    ReportOptions options;
    options.by = by;
    const auto reports = BuildReports(*profile, options);
    if (!reports) continue;
    for (const Exporter& exporter : Exporters()) exporter.write(*reports, {});
  }
  return 0;
}
