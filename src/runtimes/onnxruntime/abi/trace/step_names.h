#pragma once

#include <string>
#include <string_view>

#include "base/strings.h"

namespace opline::onnxruntime {

// A step's name is a C string, and a node's may hold anything.
inline std::string WithVisibleNuls(std::string_view name) {
  return Join(Split(name, {"\0", 1}), "\u2400");
}

// What the profiler calls a node without a name.
inline std::string NameByIndex(std::string_view type, std::int64_t index) {
  return std::string(type) + "_" + std::to_string(index);
}

// Ours, where it gives neither: "unnamed Conv #2" is a run's second. With 0, it stands for several.
inline std::string NameByOrder(std::string_view type, std::uint32_t order) {
  return "unnamed " + std::string(type) + (order == 0 ? "" : " #" + std::to_string(order));
}

inline bool IsNameByOrder(std::string_view name, std::string_view type) {
  return name.starts_with(NameByOrder(type, 0) + " #");
}

}  // namespace opline::onnxruntime
