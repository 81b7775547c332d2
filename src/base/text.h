#pragma once

#include <string>
#include <string_view>

// Names come from users' files and may hold anything.
namespace opline {

// Replaces bytes that are not UTF-8 with U+FFFD.
std::string ValidUtf8(std::string_view text);
// Empty for a number that is no code point.
std::string Utf8Of(char32_t code);
// As ValidUtf8, and spells out the characters that would steer a terminal or reorder a line.
std::string Printable(std::string_view text);
// Spells out the same characters in JSON, where a writer may leave them raw.
std::string WithControlsEscaped(std::string_view json);

// These take printable text, and count terminal columns.
std::size_t DisplayWidth(std::string_view text);
std::string ShortenMiddle(std::string_view text, std::size_t width);

}  // namespace opline
