#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "kit/import/log_text.h"
#include "runtimes/acl/import/importer.h"
#include "runtimes/acl/import/test_importer.h"

namespace opline::acl {
namespace {

// The faults of the library's printer.
std::string Mend(std::string_view printed) {
  static const RE2 doubled_comma(R"(,\s*,(\s*"measurements"))", RE2::Latin1);
  static const RE2 summary(R"(\}\s*Executed \d+ test[^\n]*\n)", RE2::Latin1);
  static const RE2 programs_output(R"((" : \{)\s*[^\s"}][^{}]*?("errors" : \[))", RE2::Latin1);
  std::string text = " " + std::string(printed);
  // A message is not escaped, and may quote anything. Only that there is one matters.
  for (const char* list : {"errors", "expected_errors", "infos"}) {
    const std::string start = fmt::format(R"("{}" : [")", list);
    if (!Contains(text, start)) continue;
    const RE2 messages("(?s)(" + RE2::QuoteMeta(start) + R"().*?("\](?:,[,\s]*"\w+" : [\[{]|\})))",
                       RE2::Latin1);
    RE2::GlobalReplace(&text, messages, "\\1\\2");
  }
  RE2::GlobalReplace(&text, doubled_comma, ",\\1");
  RE2::GlobalReplace(&text, summary, "}\n");
  RE2::GlobalReplace(&text, programs_output, "\\1\\2");
  return text;
}

Status AddTests(const json::Value& tests, std::string_view header, TestList& list, Profile& profile,
                TimelineBuilder& timeline) {
  const std::optional<std::size_t> iterations = IterationsIn(header);
  for (const auto& test : tests.GetObject()) {
    OPLINE_LET(measured, ReadMeasurements(test.value, iterations));
    if (measured.wall.empty() && measured.launches.empty()) continue;
    const ModelId model = list.Add(json::Text(test.name), header);
    const json::Value& errors = json::Member(test.value, "errors");
    if (errors.IsArray() && !errors.Empty())
      profile.models[model].warnings.emplace_back("the test reported errors");
    AddRuns(measured, json::Member(test.value, "layer_data"), model, profile, timeline);
  }
  return {};
}

}  // namespace

Result<Profile> ReadAclJson(ByteStream& input) {
  static const RE2 line_start(R"(Version"\s*:)", RE2::Latin1);
  ByteStream log = CleanLog(input, line_start);
  OPLINE_LET(printed, json::ReadWhole(log));
  std::string text = Mend(printed);
  // The library leaves out its first iteration itself.
  Profile profile{.marks_warmup = true, .is_laid_out = true};
  TimelineBuilder timeline(profile);
  TestList list(profile);
  // A log has one document for each time that the program ran.
  for (std::size_t begin = 0, key = 0;
       (key = json::FindKey(text, "tests", '{', begin + 1)) != std::string::npos;) {
    // The header's quotes are never escaped, so the parser starts after it.
    const std::string header = text.substr(begin, key - begin);
    text[key - 1] = '{';
    rapidjson::Document root;
    OPLINE_LET(end, json::Parse(text, key - 1, root));
    OPLINE_TRY(AddTests(json::Member(root, "tests"), header, list, profile, timeline));
    begin = end;
  }
  list.Finish();
  if (profile.runs.empty()) return NoTimes();
  timeline.Finish();
  return profile;
}

}  // namespace opline::acl
