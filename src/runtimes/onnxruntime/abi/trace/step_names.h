#pragma once

#include <string>
#include <string_view>

#include "base/strings.h"

namespace opline::onnxruntime {

// A step's name is a C string, and a node's may hold anything.
inline std::string WithVisibleNuls(std::string_view name) {
  return Join(Split(name, {"\0", 1}), "\u2400");
}

}  // namespace opline::onnxruntime
