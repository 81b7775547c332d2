#include <algorithm>
#include <array>

#include "exporters/acl/acl.h"
#include "exporters/csv/csv.h"
#include "exporters/exporter.h"
#include "exporters/json/json.h"
#include "exporters/markdown/markdown.h"
#include "exporters/report_page.h"
#include "exporters/table/table.h"

namespace opline {
namespace {

template <auto kWritePages>
std::string AsPages(std::span<const Report> reports, const Screen& screen) {
  return kWritePages(PagesOf(reports), screen);
}

constexpr std::array kExporters = {
    Exporter{.name = "table", .for_people = true, .write = AsPages<WriteTable>},
    Exporter{.name = "json", .for_people = false, .write = WriteJson},
    Exporter{.name = "csv", .for_people = false, .write = WriteCsv},
    Exporter{.name = "markdown", .for_people = true, .write = AsPages<WriteMarkdown>},
    Exporter{.name = "acl-json", .for_people = false, .is_foreign = true, .write = WriteAclJson},
    Exporter{
        .name = "acl-pretty", .for_people = false, .is_foreign = true, .write = WriteAclPretty},
};

}  // namespace

std::span<const Exporter> Exporters() { return kExporters; }

const Exporter& FindExporter(std::string_view name) {
  return *std::find_if(kExporters.begin(), kExporters.end() - 1,
                       [&](const Exporter& exporter) { return exporter.name == name; });
}

}  // namespace opline
