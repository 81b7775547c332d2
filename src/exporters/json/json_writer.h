#pragma once

#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "exporters/sink.h"

namespace opline {

// RapidJSON's writer for our types. What is unknown or not finite becomes null.
template <typename Writer>
class BasicJsonWriter {
 public:
  explicit BasicJsonWriter(Sink& sink) : sink_(sink) {
    if constexpr (requires { writer_.SetIndent(' ', 2); }) {
      writer_.SetIndent(' ', 2);
      writer_.SetFormatOptions(rapidjson::kFormatSingleLineArray);
    }
  }
  void Finish() {
    Flush();
    sink_.Write("\n");
  }

  void Value(std::nullopt_t) { writer_.Null(); }
  void Value(bool value) { writer_.Bool(value); }
  void Value(std::integral auto value) { writer_.Int64(static_cast<std::int64_t>(value)); }
  void Value(double value) { std::isfinite(value) ? writer_.Double(value) : writer_.Null(); }
  void Value(Nanos value) { Value(value.count()); }
  void Value(const char* text) { Value(std::string_view(text)); }
  void Value(std::string_view text) {
    const std::string valid = ValidUtf8(text);
    writer_.String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  }
  template <typename T>
  void Value(const std::optional<T>& value) {
    value ? Value(*value) : Value(std::nullopt);
  }
  template <typename T>
  void Value(const std::vector<T>& values) {
    Array(values, [&](const T& value) { Value(value); });
  }

  // For a number that must be spelt in a certain way.
  void Number(std::string_view digits) {
    writer_.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
  }

  void Embed(std::string_view object) {
    rapidjson::MemoryStream text(object.data(), object.size());
    rapidjson::Reader().Parse(text, writer_);
  }

  BasicJsonWriter& Key(std::string_view key) {
    Value(key);
    return *this;
  }
  void Field(std::string_view key, const auto& value) { Key(key).Value(value); }
  void Rounded(std::string_view key, std::optional<double> value) {
    value&& std::abs(*value) < 0x1p63 ? Field(key, std::llround(*value)) : Field(key, value);
  }
  // An empty text is an unknown one.
  void KnownText(std::string_view key, std::string_view text) {
    text.empty() ? Field(key, std::nullopt) : Field(key, text);
  }

  void Object(const auto& write_fields) {
    writer_.StartObject();
    write_fields();
    writer_.EndObject();
    FlushIfFull();
  }
  void Array(const auto& write_items) {
    writer_.StartArray();
    write_items();
    writer_.EndArray();
  }
  void Array(const auto& items, const auto& write_item) {
    writer_.StartArray();
    for (const auto& item : items) write_item(item), FlushIfFull();
    writer_.EndArray();
  }
  void Members(const auto& map, const auto& write_value) {
    Object([&] {
      for (const auto& [key, value] : map) Key(key), write_value(value);
    });
  }
  void Objects(const auto& items, const auto& write_fields) {
    Array(items, [&](const auto& item) { Object([&] { write_fields(item); }); });
  }

 private:
  void FlushIfFull() {
    if (buffer_.GetSize() >= Sink::kPieceBytes) Flush();
  }
  void Flush() {
    sink_.Write(WithControlsEscaped({buffer_.GetString(), buffer_.GetSize()}));
    buffer_.Clear();
  }

  Sink& sink_;
  rapidjson::StringBuffer buffer_;
  Writer writer_{buffer_};
};

using JsonWriter = BasicJsonWriter<rapidjson::PrettyWriter<rapidjson::StringBuffer>>;
using CompactJsonWriter = BasicJsonWriter<rapidjson::Writer<rapidjson::StringBuffer>>;

// For a document that grows only with what is described.
std::string JsonText(const auto& write) {
  std::string text;
  Sink sink = Sink::ToString(text);
  JsonWriter json(sink);
  write(json);
  json.Finish();
  return text;
}

}  // namespace opline
