// The framework's pretty printer gives each measurement's mean, and not its values.
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/strings.h"
#include "kit/import/log_text.h"
#include "kit/import/table_text.h"
#include "runtimes/acl/import/importer.h"
#include "runtimes/acl/import/test_importer.h"

namespace opline::acl {
namespace {

constexpr std::string_view kWallClock = "Wall clock/Wall clock time";

// "Wall clock/Wall clock time:    AVG=4.5 ms, STDDEV=1.2 %, MIN=4.4 ms, MAX=4.6 ms, MEDIAN=4.5 ms"
struct PrintedLine {
  struct Amount {
    double value = NAN;
    std::string unit;
  };

  std::string key;
  std::map<std::string, Amount> amounts;
};

// A log may have put anything before the instrument's name.
std::optional<PrintedLine> ReadLine(std::string_view text) {
  static const RE2 start(
      R"(((?:Iteration-\d+\s+)?(?:Wall clock|Scheduler|OpenCL|PMU Counter|Mali Counter)[A-Za-z ]*/.*):\s+(AVG=.*))",
      RE2::Latin1);
  static const RE2 amount(R"(([A-Z]+)=([^\s,]+)[ \t]*([^,]*),?)", RE2::Latin1);
  PrintedLine line;
  re2::StringPiece rest;
  if (!RE2::PartialMatch(text, start, &line.key, &rest)) return std::nullopt;
  for (std::string name, number, unit; RE2::FindAndConsume(&rest, amount, &name, &number, &unit);)
    line.amounts[name] = {ParseNumber<double>(number).value_or(NAN), std::string(Trim(unit))};
  return line;
}

struct PrintedTest {
  std::string name;
  std::string header;
  std::map<std::string, PrintedLine> lines{};
};

struct Printed {
  std::vector<PrintedTest> tests;
  std::size_t unread = 0;
};

Result<Printed> ReadTests(ByteStream& input) {
  static const RE2 running(R"(Running \[\d+\] '(.*)')", RE2::Latin1);
  static const RE2 of_header(R"(\b(Version|CommandLine|Iterations) = )", RE2::Latin1);
  Printed printed;
  std::map<std::string, std::string> header;  // Each run of a program prints it again.
  const auto begin_test = [&](std::string name) {
    printed.tests.push_back(
        {std::move(name),
         Join(std::array{header["Version"], header["Iterations"], header["CommandLine"]}, "\n")});
  };
  static const RE2 line_start(R"(Version = |Running \[\d+\] ')", RE2::Latin1);
  ByteStream log = CleanLog(input, line_start);
  LineReader reader(log);
  for (std::string_view text; reader.Next(text);) {
    if (std::string name; RE2::PartialMatch(text, running, &name)) begin_test(std::move(name));
    if (std::string entry; RE2::PartialMatch(text, of_header, &entry)) header[entry] = Trim(text);
    if (!Contains(text, "AVG=")) continue;
    std::optional<PrintedLine> line = ReadLine(text);
    // The first iteration is left out, and a single value is printed without its spread.
    const char* last =
        IterationsIn(header["Iterations"]) > 2U || Contains(text, "STDDEV") ? "MEDIAN" : "AVG";
    if (!line || !std::isfinite(line->amounts["AVG"].value) ||
        (!reader.line_was_ended() && !line->amounts[last].unit.ends_with('s'))) {
      ++printed.unread;
      continue;
    }
    const auto median = line->amounts.find("MEDIAN");
    for (const char* other : {"MIN", "MAX"}) {
      if (median == line->amounts.end() || line->amounts[other].unit == line->amounts["AVG"].unit)
        continue;
      return Error{fmt::format("line {} mixes units, so its mean is meaningless", reader.number()),
                   "give --instruments one scale of each instrument, and not 'all'"};
    }
    // Results are often posted one after another, without their headings.
    if (printed.tests.empty() || printed.tests.back().lines.contains(line->key)) begin_test("");
    printed.tests.back().lines[line->key] = std::move(*line);
  }
  return printed;
}

// As the JSON printer would have written a single run.
rapidjson::Document AsJson(const PrintedTest& test) {
  rapidjson::Document document(rapidjson::kObjectType);
  auto& memory = document.GetAllocator();
  const auto text = [](const std::string& held) { return rapidjson::StringRef(held.c_str()); };
  json::Value measurements(rapidjson::kObjectType);
  for (const auto& [key, line] : test.lines) {
    const PrintedLine::Amount& mean = line.amounts.at("AVG");
    json::Value raw(rapidjson::kArrayType), one(rapidjson::kObjectType);
    one.AddMember("raw", raw.PushBack(mean.value, memory), memory);
    one.AddMember("unit", text(mean.unit), memory);
    measurements.AddMember(text(key), one, memory);
  }
  document.AddMember("measurements", measurements, memory);
  return document;
}

Averages LatencyOf(const PrintedTest& test, const Measurements& measured) {
  if (measured.wall.empty()) {
    Nanos sum{};
    for (const Launch& launch : measured.launches)
      sum += launch.durations.empty() ? Nanos(0) : launch.durations.front().value_or(Nanos(0));
    return {.mean = sum, .has_latency = true};
  }
  Averages latency{.mean = measured.wall.front(), .has_latency = true};
  const auto wall = test.lines.find(std::string(kWallClock));
  if (wall == test.lines.end() || !wall->second.amounts.contains("MEDIAN")) return latency;
  auto amounts = wall->second.amounts;
  const auto time = [&](double value) {
    return std::isfinite(value) ? json::Time(json::Value(value), amounts["AVG"].unit)
                                : std::nullopt;
  };
  latency.min = time(amounts["MIN"].value);
  latency.max = time(amounts["MAX"].value);
  latency.stddev = time(amounts["AVG"].value * amounts["STDDEV"].value / 100);
  return latency;
}

// The lines are sorted by name, so those that are left of a cut text skip some kernels' numbers.
bool LacksLines(const PrintedTest& test, const Measurements& measured) {
  static const RE2 numbered(R"(((?:Scheduler|OpenCL)Time\w*)/.* #(\d{1,9}))", RE2::Latin1);
  std::map<std::string, std::set<std::size_t>> numbers;
  for (const auto& [key, line] : test.lines) {
    std::string instrument;
    if (std::size_t number = 0; RE2::FullMatch(key, numbered, &instrument, &number))
      numbers[instrument].insert(number);
  }
  const auto skips = [](const auto& one) { return *one.second.rbegin() >= one.second.size(); };
  return std::any_of(numbers.begin(), numbers.end(), skips) ||
         (measured.wall.empty() && Contains(AsciiLower(test.header), "wall_clock"));
}

}  // namespace

bool IsAclText(std::string_view first_bytes) {
  static const RE2 sign(R"((?:Wall clock|SchedulerTime|OpenCLTime)[A-Za-z ]*/[^\n]*:\s+AVG=)",
                        RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadAclText(ByteStream& input) {
  OPLINE_LET(printed, ReadTests(input));
  Profile profile{.is_laid_out = true};
  TestList tests(profile);
  for (const PrintedTest& test : printed.tests) {
    const rapidjson::Document document = AsJson(test);
    OPLINE_LET(measured, ReadMeasurements(document, std::nullopt));
    if (measured.wall.empty() && measured.launches.empty()) continue;
    if (measured.runs > 1)
      return Error{"it has each iteration apart", "give the file that --json-file wrote"};
    if (LacksLines(test, measured) && profile.complete)
      profile.NoteLoss("some of the benchmark's lines are missing");
    const ModelId model = tests.Add(test.name, test.header);
    profile.models[model].averages = LatencyOf(test, measured);
    AddMeans(measured, model, profile);
  }
  tests.Finish();
  if (profile.models.empty()) return NoTimes();
  if (printed.unread > 0) profile.NoteLoss(Count(printed.unread, "line") + " could not be read");
  return profile;
}

}  // namespace opline::acl
