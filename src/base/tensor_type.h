#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/strings.h"

namespace opline {

// A negative extent is unknown.
using Shape = std::vector<std::int64_t>;
inline constexpr std::int64_t kUnknownExtent = -1;

struct TensorType {
  std::string data_type;       // As NumPy spells it ("float32"); empty when unknown.
  std::optional<Shape> shape;  // Empty when even the rank is unknown.

  bool operator==(const TensorType&) const = default;
  static void Fields(auto& self, auto field) { field(1, self.data_type), field(2, self.shape); }
};

// Empty when an extent is unknown or the product overflows.
inline std::optional<std::int64_t> ElementCount(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count)) return std::nullopt;
  }
  return count;
}

// For each value of a type that ggml stores in blocks, with their scales.
inline std::optional<double> BitsInGgmlBlock(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, double>, 27> kBits = {
      {{"q4_0", 4.5},       {"q4_1", 5},        {"q5_0", 5.5},     {"q5_1", 6},
       {"q8_0", 8.5},       {"q2_K", 2.625},    {"q3_K", 3.4375},  {"q4_K", 4.5},
       {"q5_K", 5.5},       {"q6_K", 6.5625},   {"iq1_s", 1.5625}, {"iq1_m", 1.75},
       {"iq2_xxs", 2.0625}, {"iq2_xs", 2.3125}, {"iq2_s", 2.5625}, {"iq3_xxs", 3.0625},
       {"iq3_s", 3.4375},   {"iq4_nl", 4.5},    {"iq4_xs", 4.25},  {"tq1_0", 1.6875},
       {"tq2_0", 2.0625},   {"mxfp4", 4.25},    {"nvfp4", 4.5},    {"q1_0", 1.125},
       {"q2_0", 2.25},      {"q8_1", 9},        {"q8_K", 9.125}}};
  for (const auto& [name, bits] : kBits) {
    if (name == type) return bits;
  }
  return std::nullopt;
}

// Empty if its shape or type is unknown, and for strings.
inline std::optional<double> BytesOf(const TensorType& type) {
  const std::string_view name = type.data_type;
  const std::string_view digits =
      name.substr(std::min(name.find_first_of("123456789"), name.size()));
  std::optional<double> bits =
      name == "bool" ? 8 : ParseNumber<int>(digits.substr(0, digits.find('_')));
  if (!name.starts_with("bool") && !Contains(name, "int") && !Contains(name, "float") &&
      !name.starts_with("complex"))
    bits = BitsInGgmlBlock(name);
  const auto count = type.shape ? ElementCount(*type.shape) : std::nullopt;
  return bits && count ? std::optional(static_cast<double>(*count) * *bits / 8) : std::nullopt;
}

// Makes unknown whatever differs from `other`.
inline void KeepCommon(std::optional<Shape>& shape, const std::optional<Shape>& other) {
  if (!shape || !other || shape->size() != other->size()) return shape.reset();
  for (std::size_t axis = 0; axis < shape->size(); ++axis) {
    if ((*shape)[axis] != (*other)[axis]) (*shape)[axis] = kUnknownExtent;
  }
}

// Takes from `found` only what is unknown.
inline void FillIn(TensorType& type, const TensorType& found) {
  if (type.data_type.empty()) type.data_type = found.data_type;
  if (!type.shape) type.shape = found.shape;
  if (!type.shape || !found.shape || type.shape->size() != found.shape->size()) return;
  for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
    if ((*type.shape)[axis] < 0) (*type.shape)[axis] = (*found.shape)[axis];
  }
}

// "1x3x?x?", or "scalar".
inline std::string ShapeText(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    text += text.empty() ? "" : "x";
    text += extent < 0 ? "?" : std::to_string(extent);
  }
  return shape.empty() ? "scalar" : text;
}

}  // namespace opline
