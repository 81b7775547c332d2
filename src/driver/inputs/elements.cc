#include "driver/inputs/elements.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/strings.h"

namespace opline {
namespace {

template <typename T>
Element Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return static_cast<Element>(value);
}

template <typename T>
bool Store(Element value, char* bytes) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (value != std::trunc(value) || value < Limits::min() || value > Limits::max()) return false;
  }
  const auto narrow = static_cast<T>(value);
  std::memcpy(bytes, &narrow, sizeof(T));
  return true;
}

// _Float16 would do this, but not with every compiler that we support.
Element LoadHalf(const char* bytes) {
  const auto bits = static_cast<unsigned>(Load<std::uint16_t>(bytes));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const unsigned fraction = bits & 1023;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

bool StoreHalf(Element value, char* bytes) {
  constexpr int kInfinity = 0x7C00;
  const Element size = std::abs(value);
  Element bits = std::isnan(value) ? kInfinity + 512 : kInfinity;
  if (size < 65520) {
    // Rounding up carries into the exponent by itself.
    const int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
    bits = (exponent + 14) * 1024 + std::nearbyint(std::ldexp(size, 10 - exponent));
  }
  return Store<std::uint16_t>(bits + (std::signbit(value) ? 0x8000 : 0), bytes);
}

Element LoadBrainFloat(const char* bytes) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(Load<std::uint16_t>(bytes)) << 16);
}

bool StoreBrainFloat(Element value, char* bytes) {
  return Store<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16, bytes);
}

template <typename T>
constexpr ElementType Native(std::string_view name, char kind) {
  return {name, kind, sizeof(T), Load<T>, Store<T>};
}

constexpr std::array kTypes = {
    Native<float>("float32", 'f'),
    Native<double>("float64", 'f'),
    Native<std::int8_t>("int8", 'i'),
    Native<std::int16_t>("int16", 'i'),
    Native<std::int32_t>("int32", 'i'),
    Native<std::int64_t>("int64", 'i'),
    Native<std::uint8_t>("uint8", 'u'),
    Native<std::uint16_t>("uint16", 'u'),
    Native<std::uint32_t>("uint32", 'u'),
    Native<std::uint64_t>("uint64", 'u'),
    ElementType{"bool", 'b', 1, Load<std::uint8_t>, Store<bool>},
    ElementType{"float16", 'f', 2, LoadHalf, StoreHalf},
    ElementType{"bfloat16", 0, 2, LoadBrainFloat, StoreBrainFloat},
};

}  // namespace

const ElementType* FindElementType(std::string_view name) {
  for (const ElementType& type : kTypes) {
    if (type.name == name) return &type;
  }
  return nullptr;
}

const ElementType* FindElementType(char numpy_kind, std::size_t size) {
  for (const ElementType& type : kTypes) {
    if (numpy_kind != 0 && type.numpy_kind == numpy_kind && type.size == size) return &type;
  }
  return nullptr;
}

std::optional<Element> ParseElement(std::string_view text) {
  if (AsciiLower(text) == "true") return 1;
  if (AsciiLower(text) == "false") return 0;
  if (const auto whole = ParseNumber<std::int64_t>(text)) return *whole;
  return ParseNumber<double>(text);
}

std::optional<std::vector<Element>> ParseElements(std::string_view text) {
  if (RemovePrefix(text, "[") && !RemoveSuffix(text, "]")) return std::nullopt;
  std::vector<Element> elements;
  for (std::string_view part : Split(text, ",")) {
    while (RemovePrefix(part, " ") || RemoveSuffix(part, " ")) continue;
    const std::optional<Element> element = ParseElement(part);
    if (!element) return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

}  // namespace opline
