#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace opline {

// What the innermost loop around an instruction does. Recordings store these numbers.
enum class CodeKind : std::uint8_t {
  kUnknown = 0,
  kScalar = 1,
  kVector128 = 2,
  kVector256 = 3,
  kVector512 = 4,
  kMatrix = 5,  // Tiles, and dot products of narrow types such as int8.
  kCopy = 6,
  kSpin = 7,
};

inline constexpr std::array<std::string_view, 8> kCodeKindNames = {
    "unknown", "scalar", "vector128", "vector256", "vector512", "matrix", "copy", "spin"};

inline CodeKind CodeKindNumbered(std::uint32_t number) {
  return number < kCodeKindNames.size() ? static_cast<CodeKind>(number) : CodeKind::kUnknown;
}

}  // namespace opline
