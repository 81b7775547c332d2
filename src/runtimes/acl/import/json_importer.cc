#include <re2/re2.h>

#include "base/strings.h"
#include "runtimes/acl/import/importer.h"
#include "runtimes/acl/import/test_importer.h"

namespace opline::acl {
namespace {

// The faults of the library's printer. The header before "tests" is read apart, as its quotes are
// never escaped.
std::string Mend(std::string_view tests) {
  static const RE2 doubled_comma(R"(,\s*,(\s*"measurements"))", RE2::Latin1);
  static const RE2 summary(R"(\}\s*Executed \d+ test[^\n]*\n)", RE2::Latin1);
  static const RE2 programs_output(R"((" : \{)\s*[^\s"}][^{}]*?("errors" : \[))", RE2::Latin1);
  std::string text = "{" + std::string(tests);
  RE2::GlobalReplace(&text, doubled_comma, ",\\1");
  RE2::GlobalReplace(&text, summary, "}\n");
  RE2::GlobalReplace(&text, programs_output, "\\1\\2");
  return text;
}

}  // namespace

Result<Profile> ReadAclJson(ByteStream& input) {
  OPLINE_LET(text, json::ReadWhole(input));
  const std::size_t start = json::FindKey(text, "tests", '{');
  if (start == std::string_view::npos)
    return Error{"it has no tests", "give the file that --json-file wrote"};
  const std::string_view header = text.substr(0, start);
  const std::optional<std::size_t> iterations = IterationsIn(header);
  // The lines of the header are kept, so that an error can name its own.
  const std::string mended =
      std::string(std::count(header.begin(), header.end(), '\n'), '\n') + Mend(text.substr(start));
  rapidjson::Document root;
  OPLINE_TRY(json::Parse(mended, 0, root));

  // The library leaves out its first iteration itself.
  Profile profile{.marks_warmup = true, .is_laid_out = true};
  TimelineBuilder timeline(profile);
  for (const auto& test : json::Member(root, "tests").GetObject()) {
    OPLINE_LET(measured, ReadMeasurements(test.value, iterations));
    if (measured.wall.empty() && measured.launches.empty()) continue;
    const ModelId model = profile.models.Add(ModelOfTest(json::Text(test.name), header));
    const json::Value& errors = json::Member(test.value, "errors");
    if (errors.IsArray() && !errors.Empty())
      profile.models[model].warnings.emplace_back("the test reported errors");
    AddRuns(measured, json::Member(test.value, "layer_data"), model, profile, timeline);
  }
  if (profile.runs.empty()) return NoTimes();
  timeline.Finish();
  return profile;
}

}  // namespace opline::acl
