#pragma once

#include <rapidjson/fwd.h>

#include <functional>
#include <string_view>

#include "base/byte_stream.h"

namespace opline::ort {

struct EventArrayDamage {
  std::size_t unreadable = 0;
  bool cut_off = false;
};

// What follows the array's opening bracket, or nothing if the text does not start with one.
std::string_view InsideArray(std::string_view text);

// Hands over each object of a JSON array while holding only one in memory. It mends the names that
// ONNX Runtime writes without escaping, and steps over events that it cannot mend.
EventArrayDamage ReadEventArray(ByteStream& input,
                                const std::function<void(const rapidjson::Value&)>& on_event);

}  // namespace opline::ort
