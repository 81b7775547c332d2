#include "runtimes/acl/export/acl.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exporters/json/json_writer.h"
#include "runtimes/acl/export/test_result.h"

namespace opline {
namespace {

using acl::Measurement;

std::vector<std::pair<std::string, std::string>> Header(std::span<const Report> reports) {
  const Properties& properties = reports.front().profile.properties;
  const auto command = properties.find("command");
  std::size_t runs = 1;
  for (const Report& report : reports) runs = std::max(runs, report.selection.runs.size());
  // The library counts a first iteration that it does not measure.
  return {{"Version", "opline " OPLINE_VERSION},
          {"CommandLine", command == properties.end() ? "" : command->second + " "},
          {"Iterations", std::to_string(runs + 1)}};
}

std::string NumberText(const Measurement& measurement, double value) {
  return measurement.is_whole ? fmt::format("{:.0f}", std::trunc(value))
                              : fmt::format("{:.4f}", value);
}

// As the library computes them: a relative deviation over n, and the upper of two middle values.
std::string StatisticsText(const Measurement& measurement) {
  std::vector<double> sorted = measurement.raw;
  std::sort(sorted.begin(), sorted.end());
  const auto count = static_cast<double>(sorted.size());
  const double mean = std::accumulate(sorted.begin(), sorted.end(), 0.0) / count;
  const auto amount = [&](double value) {
    return NumberText(measurement, value) + " " + Printable(measurement.unit);
  };
  if (sorted.size() == 1) return "AVG=" + amount(mean);
  double squares = 0;
  for (const double value : sorted) squares += (value - mean) * (value - mean);
  return fmt::format("AVG={}, STDDEV={:.2f} %, MIN={}, MAX={}, MEDIAN={}", amount(mean),
                     mean != 0 ? 100 * std::sqrt(squares / count) / mean : 0,
                     amount(sorted.front()), amount(sorted.back()),
                     amount(sorted[sorted.size() / 2]));
}

void WriteTest(const acl::Test& test, JsonWriter& json) {
  json.Field("errors", std::vector<std::string>());
  json.Field("expected_errors", std::vector<std::string>());
  json.Field("infos", test.infos);
  json.Key("layer_data").Members(test.layer_data, [&](const auto& data) {
    json.Members(data, [&](const std::string& value) { json.Value(value); });
  });
  json.Key("measurements").Members(test.measurements, [&](const Measurement& measurement) {
    json.Object([&] {
      json.Key("raw").Array(measurement.raw,
                            [&](double value) { json.Number(NumberText(measurement, value)); });
      json.Field("unit", measurement.unit);
    });
  });
}

}  // namespace

std::string WriteAclJson(std::span<const Report> reports, const Screen& /*screen*/) {
  JsonWriter json;
  json.Object([&] {
    for (const auto& [key, value] : Header(reports)) json.Field(key, value);
    json.Key("tests").Object([&] {
      for (const Report& report : reports) {
        const acl::Test test = acl::MakeTest(report);
        json.Key(test.name).Object([&] { WriteTest(test, json); });
      }
    });
  });
  return json.Finish();
}

std::string WriteAclPretty(std::span<const Report> reports, const Screen& /*screen*/) {
  std::string out;
  for (const auto& [key, value] : Header(reports))
    out += fmt::format("{} = {}\n", key, Printable(value));
  Nanos wall{};
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const acl::Test test = acl::MakeTest(reports[i]);
    out += fmt::format("Running [{}] '{}'\n", i, Printable(test.name));
    for (const std::string& info : test.infos) out += "INFO: " + Printable(info) + "\n";
    for (const auto& [key, measurement] : test.measurements)
      out += fmt::format("  {}:    {}\n", Printable(key), StatisticsText(measurement));
    wall += reports[i].accounting.wall;
  }
  return out + fmt::format(
                   "Executed {0} test(s) ({0} passed, 0 expected failures, 0 failed, 0 crashed, 0 "
                   "disabled) in {1} second(s)\n",
                   reports.size(), std::chrono::duration_cast<std::chrono::seconds>(wall).count());
}

}  // namespace opline
