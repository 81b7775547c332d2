#pragma once

#include <rapidjson/fwd.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_stream.h"

namespace opline::onnxruntime {

// A name lies between these, whatever it holds itself.
inline constexpr std::string_view kBeforeName = R"("name" :")";
inline constexpr std::string_view kAfterName = R"(","args" :)";

// ONNX Runtime writes names without escaping them. Given one event, and perhaps text after it, this
// returns the same with its name escaped; or nothing if it is not laid out as the runtime's are.
std::optional<std::string> WithEscapedName(std::string_view text);

// Hands over each object of a JSON array while holding only one in memory, and steps over events
// that it cannot mend. Returns whether it reached the array's end.
bool ReadEventArray(ByteStream& input,
                    const std::function<void(const rapidjson::Value&)>& on_event);

}  // namespace opline::onnxruntime
