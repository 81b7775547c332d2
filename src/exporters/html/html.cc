#include "exporters/html/html.h"

#include <zlib.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "analysis/diff/waterfall.h"
#include "exporters/comparison_pages.h"
#include "exporters/html/model_tree.h"
#include "exporters/html/report_data.h"
#include "exporters/json/comparisons.h"

namespace opline {
namespace {

constexpr std::size_t kMostWaterfallRows = 12;

// The build makes these two of web/.
constexpr const char* kScript =
#include <web/main.js.inc>
    ;
constexpr const char* kStyle =
#include <web/style.css.inc>
    ;

// Besides being small, the result has no character that means anything in HTML.
std::string Pack(const std::string& json) {
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const Bytef*, 6, 8>>;
  uLongf size = compressBound(json.size());
  std::vector<Bytef> packed(size);
  compress(packed.data(), &size, reinterpret_cast<const Bytef*>(json.data()), json.size());
  return {Base64(packed.data()), Base64(packed.data() + size)};
}

std::string Document(const auto& write_fields) {
  std::string data;
  Sink sink = Sink::ToString(data);
  CompactJsonWriter json(sink);
  json.Object([&] {
    json.Field("version", OPLINE_VERSION);
    write_fields(json);
  });
  json.Finish();
  return std::string(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>opline</title>
<style>)") +
         kStyle + R"(</style>
</head>
<body>
<noscript>This opline report is drawn by JavaScript. Save it, and open it in a browser.</noscript>
<script id="data" type="application/octet-stream">)" +
         Pack(data) + "</script>\n<script>" + kScript + "</script>\n</body>\n</html>\n";
}

}  // namespace

Status WriteHtml(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  OPLINE_LET(events, GatherPageEvents(reports));
  sink.Write(Document([&](CompactJsonWriter& json) {
    json.Key("reports").Objects(
        reports, [&](const Report& report) { WriteReportData(report, events, json); });
  }));
  return {};
}

std::string HtmlOf(const Diff& diff, std::size_t top) {
  const Page page = PageOf(diff, top);
  const std::size_t most_rows = top == 0 ? kMostWaterfallRows : std::min(top, kMostWaterfallRows);
  return Document([&](CompactJsonWriter& json) {
    json.Key("comparison").Object([&] {
      json.Key("diff").Embed(JsonOf(diff, top));
      WriteWords(page.header, page.footer, json);
      WriteModelTree(diff, top, json);
      json.Key("growth_ns").Array(diff.rows, [&](const DiffRow& row) {
        json.Value(row.growth_ns());
      });
      json.Key("waterfall").Objects(BuildWaterfall(diff, most_rows), [&](const auto& step) {
        json.Field("name", step.name);
        json.Field("row", step.row);
        json.Field("from_ns", step.from_ns);
        json.Field("to_ns", step.to_ns);
        const std::optional<Interval>& interval = step.interval;
        json.Field("interval", interval ? std::optional(std::vector{interval->low, interval->high})
                                        : std::nullopt);
      });
    });
  });
}

}  // namespace opline
