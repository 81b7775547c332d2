#include "base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace opline {
namespace {

struct Character {
  std::string_view bytes;
  utf8proc_int32_t code;

  std::size_t width() const { return static_cast<std::size_t>(utf8proc_charwidth(code)); }
};

std::vector<Character> Characters(std::string_view text) {
  std::vector<Character> characters;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         static_cast<utf8proc_ssize_t>(text.size()), &code);
    const std::size_t size = length > 0 ? static_cast<std::size_t>(length) : 1;
    characters.push_back(length > 0 ? Character{text.substr(0, size), code}
                                    : Character{"\uFFFD", 0xFFFD});
    text.remove_prefix(size);
  }
  return characters;
}

bool IsControl(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return reorders || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

std::string ValidUtf8(std::string_view text) {
  std::string valid;
  for (const Character& character : Characters(text)) valid += character.bytes;
  return valid;
}

std::string Utf8Of(char32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.data(),
          bytes.data() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data())};
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const auto& [bytes, code] : Characters(text)) {
    if (!IsControl(code)) {
      printable += bytes;
    } else {
      printable += code < 0x100 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
  }
  return printable;
}

std::string WithControlsEscaped(std::string_view json) {
  const auto is_plain = [](char byte) { return static_cast<unsigned char>(byte) < 0x7F; };
  std::string escaped;
  escaped.reserve(json.size() + 1);
  for (const char* next = json.begin(); next != json.end();) {
    const char* other = std::find_if_not(next, json.end(), is_plain);
    escaped.append(next, other);
    next = std::find_if(other, json.end(), is_plain);
    for (const auto& [bytes, code] : Characters({other, next}))
      escaped += IsControl(code) ? fmt::format("\\u{:04x}", code) : bytes;
  }
  return escaped;
}

std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  for (const Character& character : Characters(text)) width += character.width();
  return width;
}

std::string ShortenMiddle(std::string_view text, std::size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  if (width == 0) return "";
  const std::vector<Character> characters = Characters(text);
  // The end of a layer's path tells more than its start.
  const std::size_t head_width = (width - 1) * 2 / 5;
  std::size_t used = 0;
  std::string head;
  for (auto it = characters.begin(); used + it->width() <= head_width; ++it) {
    head += it->bytes;
    used += it->width();
  }
  std::string tail;
  for (auto it = characters.rbegin(); used + it->width() < width; ++it) {
    tail.insert(0, it->bytes);
    used += it->width();
  }
  return head + "…" + tail;
}

}  // namespace opline
