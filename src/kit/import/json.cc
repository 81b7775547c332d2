#include "kit/import/json.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <cmath>

namespace opline::json {
namespace {

struct ShallowDocument : rapidjson::Document {
  static constexpr int kDeepest = 256;

  bool StartObject() { return ++depth <= kDeepest && rapidjson::Document::StartObject(); }
  bool StartArray() { return ++depth <= kDeepest && rapidjson::Document::StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return --depth, rapidjson::Document::EndObject(size); }
  bool EndArray(rapidjson::SizeType size) { return --depth, rapidjson::Document::EndArray(size); }

  int depth = 0;
};

}  // namespace

Result<std::string_view> ReadWhole(ByteStream& input) {
  constexpr std::size_t kMostBytes = 1 << 30;
  std::string_view text;
  for (std::size_t wanted = 1 << 20; (text = input.Peek(wanted + 1)).size() > wanted; wanted *= 2) {
    if (wanted == kMostBytes)
      return Error{"it is larger than 1 GiB, the limit for this format", "profile fewer runs"};
  }
  OPLINE_TRY(input.status());
  return text;
}

Result<std::size_t> Parse(std::string_view text, std::size_t offset,
                          rapidjson::Document& document) {
  rapidjson::MemoryStream stream(text.data() + offset, text.size() - offset);
  rapidjson::ParseResult result;
  // Its full precision reads out of bounds on tiny numbers, and we round to nanoseconds anyway.
  constexpr unsigned kFlags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseIterativeFlag |
                              rapidjson::kParseNanAndInfFlag;
  ShallowDocument built;
  auto generate = [&](rapidjson::Document& /*the same*/) {
    return !(result = rapidjson::Reader().Parse<kFlags>(stream, built)).IsError();
  };
  built.Populate(generate);
  if (result) return document.Swap(built), offset + stream.Tell();
  if (built.depth > ShallowDocument::kDeepest)
    return Error{"its JSON nests deeper than the limit of 256 levels",
                 "check that it is a profile"};
  const std::string_view before = text.substr(0, offset + result.Offset());
  if (before.size() == text.size()) return Error{"its JSON is cut off", "copy the whole file"};
  const std::string_view near =
      text.substr(before.size() - std::min<std::size_t>(before.size(), 20), 40);
  return Error{fmt::format("its JSON breaks on line {}, near '{}': {}",
                           std::count(before.begin(), before.end(), '\n') + 1, near,
                           rapidjson::GetParseError_En(result.Code())),
               "its writer does not escape quotes in names, and other output can land inside it: "
               "mend that place"};
}

std::optional<Nanos> Time(const Value& number, std::string_view unit) {
  std::int64_t scale = 1;
  for (const std::string_view known : {"ns", "us", "ms", "s"}) {
    if (unit == known) {
      const auto limit = static_cast<double>(kMaxTimeNs) / static_cast<double>(scale);
      if (!number.IsNumber() || !(number.GetDouble() >= 0 && number.GetDouble() < limit)) break;
      // A time since 1970 has more nanoseconds than a double has digits.
      return Nanos(number.IsInt64()
                       ? number.GetInt64() * scale
                       : std::llround(number.GetDouble() * static_cast<double>(scale)));
    }
    scale *= 1000;
  }
  return std::nullopt;
}

std::size_t FindKey(std::string_view text, std::string_view key, char opening, std::size_t from) {
  const std::string quoted = fmt::format("\"{}\"", key);
  const auto skip = [&](std::size_t position, char wanted) {
    position = text.find_first_not_of(" \t\r\n", position);
    return position != std::string_view::npos && text[position] == wanted ? position + 1
                                                                          : std::string_view::npos;
  };
  for (from = text.find(quoted, from); from != std::string_view::npos;
       from = text.find(quoted, from + 1)) {
    if (skip(skip(from + quoted.size(), ':'), opening) != std::string_view::npos) break;
  }
  return from;
}

}  // namespace opline::json
