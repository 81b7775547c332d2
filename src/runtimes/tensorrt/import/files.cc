#include "runtimes/tensorrt/import/files.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/strings.h"
#include "kit/import/json.h"
#include "kit/import/log_text.h"
#include "runtimes/tensorrt/import/log.h"

namespace opline::tensorrt {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

Result<Timings> ReadJson(std::string_view text) {
  rapidjson::Document root;
  Timings timings;
  const auto parsed = json::Parse(text, 0, root);
  if (!parsed) {
    // Its rows hold no objects, so one that is whole ends at a brace outside a name.
    const std::size_t last = text.rfind('}');
    const std::size_t before = last == kNone || last == 0 ? kNone : text.rfind('}', last - 1);
    const auto parses_to = [&](std::size_t end) {
      return end != kNone && json::Parse(std::string(text.substr(0, end + 1)) + "]", 0, root);
    };
    if (!parses_to(last) && !parses_to(before)) return parsed.error();
    timings.cut_off = !text.substr(0, text.find_last_not_of(" \t\r\n") + 1).ends_with(']');
  }
  if (!root.IsArray()) return Error{"it is no array", "give the file that --exportProfile wrote"};
  for (const json::Value& row : root.GetArray()) {
    if (const json::Value& count = json::Member(row, "count"); count.IsNumber()) {
      const double runs = count.GetDouble();
      if (runs >= 1 && runs <= UINT32_MAX) timings.runs = static_cast<std::uint32_t>(runs);
      continue;
    }
    const std::string name(json::Text(json::Member(row, "name")));
    const std::optional<Nanos> total = json::Time(json::Member(row, "timeMs"), "ms");
    if (!total)
      return Error{fmt::format("the timeMs of '{}' is not a time", name),
                   "give the file as trtexec wrote it"};
    timings.steps.push_back({name, *total, json::Time(json::Member(row, "medianMs"), "ms")});
  }
  if (timings.steps.empty() && !parsed) return parsed.error();
  if (!timings.runs) timings.steps.clear();  // Each time is a sum over them.
  return timings;
}

// From "Four wide channel vectorized row major Int8 format", or from "Half".
std::string DataTypeIn(std::string_view phrase) {
  for (const auto& [word, type] : {std::pair{"FP32", "float32"},
                                   {"Float", "float32"},
                                   {"FP16", "float16"},
                                   {"Half", "float16"},
                                   {"BF16", "bfloat16"},
                                   {"BFloat16", "bfloat16"},
                                   {"FP8", "float8_e4m3fn"},
                                   {"UInt8", "uint8"},
                                   {"Int8", "int8"},
                                   {"Int32", "int32"},
                                   {"Int64", "int64"},
                                   {"Bool", "bool"}}) {
    const std::vector<std::string_view> words = Split(phrase, " ");
    if (std::any_of(words.begin(), words.end(), [&, word = word](std::string_view one) {
          return AsciiLower(one) == AsciiLower(word);
        }))
      return type;
  }
  return "";
}

std::optional<Shape> Integers(const json::Value& list) {
  if (!list.IsArray()) return std::nullopt;
  Shape numbers;
  for (const json::Value& number : list.GetArray())
    numbers.push_back(number.IsInt64() ? number.GetInt64() : kUnknownExtent);
  return numbers;
}

LayerInfo Describe(const json::Value& layer) {
  static const RE2 source(R"(\[ONNX Layer: ([^\x1e\x1f]*?)\](?:$|[\x1e\x1f ]|\\u001[EFef]))",
                          RE2::Latin1);
  LayerInfo info{std::string(json::Text(
      json::Member(layer, layer.HasMember("ParameterType") ? "ParameterType" : "LayerType")))};
  re2::StringPiece metadata = json::Text(json::Member(layer, "Metadata"));
  for (std::string name; RE2::FindAndConsume(&metadata, source, &name);)
    info.sources.push_back(name);
  for (const char* key : {"Kernel", "Stride", "Dilation", "WindowSize"}) {
    if (const std::optional<Shape> numbers = Integers(json::Member(layer, key)))
      info.attributes.push_back({key, *numbers});
  }
  if (json::Member(layer, "Groups").IsInt64())
    info.attributes.push_back({"Groups", json::Member(layer, "Groups").GetInt64()});
  for (const char* key : {"Activation", "TacticName"}) {
    if (json::Member(layer, key).IsString())
      info.attributes.push_back({key, std::string(json::Text(json::Member(layer, key)))});
  }
  if (!json::Member(layer, "Outputs").IsArray()) return info;
  for (const json::Value& output : json::Member(layer, "Outputs").GetArray()) {
    const std::string_view phrase = json::Text(json::Member(
        output, json::Member(output, "Datatype").IsString() ? "Datatype" : "Format/Datatype"));
    info.outputs.push_back({std::string(json::Text(json::Member(output, "Name"))),
                            {DataTypeIn(phrase), Integers(json::Member(output, "Dimensions"))}});
  }
  return info;
}

}  // namespace

Result<std::vector<Timings>> ReadTimings(ByteStream& given) {
  static const RE2 line_start(R"(=== Profile \(|count"\s*:)", RE2::Latin1);
  static const RE2 opening(R"(^\s*[\[{]\s*[{"])", RE2::Latin1);
  ByteStream input = CleanLog(given, line_start);
  // A pasted file may follow a code fence or a prompt.
  static const RE2 pasted(R"((\[\s*\{\s*"count"\s*:))", RE2::Latin1);
  const std::string_view head = input.Peek(1 << 12).substr(0, 1 << 12);
  if (re2::StringPiece array; RE2::PartialMatch(head, pasted, &array))
    input.Skip(array.data() - head.data());
  if (!RE2::PartialMatch(input.Peek(1 << 12), opening)) return ReadLog(input);
  OPLINE_LET(text, json::ReadWhole(input));
  if (json::FindKey(text, "Layers", '[') != kNone)
    return Error{"it is TensorRT's layer information, which holds no times",
                 "give it as --layer-info, beside the file that --exportProfile wrote"};
  OPLINE_LET(timings, ReadJson(text));
  return std::vector{std::move(timings)};
}

Result<std::map<std::string, LayerInfo>> ReadLayerInfo(ByteStream& input) {
  OPLINE_LET(raw, json::ReadWhole(input));
  // Some versions part the names with bare control characters.
  std::string text(raw);
  RE2::GlobalReplace(&text, RE2(R"([\x1e\x1f])", RE2::Latin1), R"(\\u001E)");
  rapidjson::Document root;
  if (json::FindKey(text, "Layers", '[') != kNone) OPLINE_TRY(json::Parse(text, 0, root));
  if (!json::Member(root, "Layers").IsArray())
    return Error{"it has no Layers", "give the file that --exportLayerInfo wrote"};
  std::map<std::string, LayerInfo> layers;
  for (const json::Value& layer : json::Member(root, "Layers").GetArray()) {
    if (layer.IsString()) layers[std::string(json::Text(layer))];
    if (layer.IsObject())
      layers[std::string(json::Text(json::Member(layer, "Name")))] = Describe(layer);
  }
  return layers;
}

}  // namespace opline::tensorrt
