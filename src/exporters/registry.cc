#include <algorithm>
#include <array>

#include "exporters/acl/acl.h"
#include "exporters/csv/csv.h"
#include "exporters/exporter.h"
#include "exporters/folded/folded.h"
#include "exporters/html/html.h"
#include "exporters/json/json.h"
#include "exporters/markdown/markdown.h"
#include "exporters/model_explorer/overlay.h"
#include "exporters/report_page.h"
#include "exporters/table/table.h"
#include "exporters/trace/formats.h"

namespace opline {
namespace {

template <auto kWritePages>
std::string AsPages(std::span<const Report> reports, const Screen& screen) {
  return kWritePages(PagesOf(reports), screen);
}

using enum Exporter::Reader;

constexpr std::array kExporters = {
    Exporter{"table", kPerson, AsPages<WriteTable>},
    Exporter{"json", kProgram, WriteJson},
    Exporter{"csv", kProgram, WriteCsv},
    Exporter{"markdown", kPerson, AsPages<WriteMarkdown>},
    Exporter{.name = "html", .reader = kBrowser, .write = WriteHtml, .is_text = false},
    Exporter{.name = "perfetto",
             .reader = kViewer,
             .write = WritePerfetto,
             .is_foreign = true,
             .is_text = false},
    Exporter{.name = "chrome", .reader = kViewer, .write = WriteChromeTrace, .is_foreign = true},
    Exporter{.name = "model-explorer",
             .reader = kProgram,
             .write = WriteModelExplorer,
             .is_foreign = true,
             .check = CheckModelExplorer},
    Exporter{.name = "folded", .reader = kViewer, .write = WriteFolded, .is_foreign = true},
    Exporter{.name = "acl-json", .reader = kViewer, .write = WriteAclJson, .is_foreign = true},
    Exporter{.name = "acl-pretty", .reader = kViewer, .write = WriteAclPretty, .is_foreign = true},
};

}  // namespace

std::span<const Exporter> Exporters() { return kExporters; }

const Exporter& FindExporter(std::string_view name) {
  return *std::find_if(kExporters.begin(), kExporters.end() - 1,
                       [&](const Exporter& exporter) { return exporter.name == name; });
}

}  // namespace opline
