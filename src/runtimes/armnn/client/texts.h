#pragma once

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

// The protocol's strings are ASCII, and a message must fit in a packet.
namespace opline::armnn {

// Other bytes become "%C3%A9".
inline std::string GeneralText(std::string_view text, std::size_t longest = 3900) {
  std::string ascii;
  for (const char c : text) {
    if (ascii.size() + 3 > longest) break;
    std::array<char, 4> escaped = {c};
    if (static_cast<unsigned char>(c) >= 128)
      std::snprintf(escaped.data(), escaped.size(), "%%%02X", static_cast<unsigned char>(c));
    ascii += escaped.data();
  }
  return ascii;
}

// For categories, sets and units, which may hold only letters, digits and underscores.
inline std::string NameText(std::string_view text) {
  std::string name = GeneralText(text, 255);
  for (char& c : name) {
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (!is_letter && (c < '0' || c > '9')) c = '_';
  }
  return name;
}

}  // namespace opline::armnn
