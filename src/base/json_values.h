#pragma once

#include <rapidjson/document.h>

#include <string_view>

namespace opline::json {

using Value = rapidjson::Value;

// Null if there is no such member.
inline const Value& Member(const Value& object, const char* key) {
  static const Value kNull;
  if (!object.IsObject()) return kNull;
  const auto member = object.FindMember(key);
  return member == object.MemberEnd() ? kNull : member->value;
}

// Empty unless it is a string.
inline std::string_view Text(const Value& value) {
  return value.IsString() ? std::string_view(value.GetString(), value.GetStringLength()) : "";
}

}  // namespace opline::json
