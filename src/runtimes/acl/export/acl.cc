#include "runtimes/acl/export/acl.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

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

// The value at a rank, found a byte at a time, as there may be too many to sort in memory.
double ValueAtRank(const SpillList<double>& values, std::size_t rank) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  std::uint64_t found = 0;
  for (int shift = 56; shift >= 0; shift -= 8) {
    std::array<std::size_t, 256> counts{};
    for (const double value : values) {
      const auto bits = std::bit_cast<std::uint64_t>(value);
      const std::uint64_t key =
          (bits & kSign) != 0 ? ~bits : bits | kSign;  // It sorts as the value.
      if (key >> shift >> 8 == found) ++counts[key >> shift & 0xFF];
    }
    std::size_t byte = 0;
    for (; rank >= counts[byte]; ++byte) rank -= counts[byte];
    found = found << 8 | byte;
  }
  return std::bit_cast<double>((found & kSign) != 0 ? found ^ kSign : ~found);
}

// As the library computes them: a relative deviation over n, and the upper of two middle values.
std::string StatisticsText(const Measurement& measurement) {
  Tally tally;
  for (const double value : measurement.raw) tally.Add(value);
  const auto count = static_cast<double>(tally.count);
  const double mean = tally.sum / count;
  const auto amount = [&](double value) {
    return NumberText(measurement, value) + " " + Printable(measurement.unit);
  };
  if (tally.count == 1) return "AVG=" + amount(mean);
  double squares = 0;
  for (const double value : measurement.raw) squares += (value - mean) * (value - mean);
  return fmt::format("AVG={}, STDDEV={:.2f} %, MIN={}, MAX={}, MEDIAN={}", amount(mean),
                     mean != 0 ? 100 * std::sqrt(squares / count) / mean : 0, amount(tally.min),
                     amount(tally.max), amount(ValueAtRank(measurement.raw, tally.count / 2)));
}

void WriteTest(const acl::TestResult& test, JsonWriter& json) {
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

Status WriteAclJson(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  OPLINE_LET(tests, acl::MakeTestResults(reports));
  JsonWriter json(sink);
  json.Object([&] {
    for (const auto& [key, value] : Header(reports)) json.Field(key, value);
    json.Key("tests").Object([&] {
      for (const acl::TestResult& test : tests)
        json.Key(test.name).Object([&] { WriteTest(test, json); });
    });
  });
  json.Finish();
  return {};
}

Status WriteAclPretty(std::span<const Report> reports, const Screen& /*screen*/, Sink& sink) {
  OPLINE_LET(tests, acl::MakeTestResults(reports));
  for (const auto& [key, value] : Header(reports))
    sink.Write(fmt::format("{} = {}\n", key, Printable(value)));
  Nanos wall{};
  for (std::size_t i = 0; i < reports.size(); ++i) {
    std::string out = fmt::format("Running [{}] '{}'\n", i, Printable(tests[i].name));
    for (const std::string& info : tests[i].infos) out += "INFO: " + Printable(info) + "\n";
    for (const auto& [key, measurement] : tests[i].measurements)
      out += fmt::format("  {}:    {}\n", Printable(key), StatisticsText(measurement));
    sink.Write(out);
    wall += reports[i].accounting.wall;
  }
  sink.Write(
      fmt::format("Executed {0} test(s) ({0} passed, 0 expected failures, 0 failed, 0 crashed, 0 "
                  "disabled) in {1} second(s)\n",
                  reports.size(), std::chrono::duration_cast<std::chrono::seconds>(wall).count()));
  return {};
}

}  // namespace opline
