#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace opline {

// Wide enough for every 64-bit integer as well, on x86-64 and on Arm.
using Element = long double;
// The element at a position in C order.
using ElementSource = std::function<Element(std::size_t)>;

struct ElementType {
  std::string_view name;
  char numpy_kind;  // 0 if NumPy has no such type.
  std::size_t size;
  Element (*load)(const char* bytes);
  // False if an integer type cannot hold the value exactly.
  bool (*store)(Element value, char* bytes);
};

// Null for a type that opline cannot feed.
const ElementType* FindElementType(std::string_view name);
const ElementType* FindElementType(char numpy_kind, std::size_t size);

// A number, "true" or "false".
std::optional<Element> ParseElement(std::string_view text);
// "1,2,3" or "[1, 2, 3]".
std::optional<std::vector<Element>> ParseElements(std::string_view text);

}  // namespace opline
