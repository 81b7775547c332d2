#pragma once

#include <optional>

#include "base/byte_stream.h"

namespace opline::onnxruntime {

// ONNX Runtime writes its profile in the program's C++ locale, so 1297 microseconds can come as
// 1.297, 1,297 or 1'297. If they do in `input`, this is a stream of it with plain integers.
std::optional<ByteStream> WithoutDigitGroups(ByteStream& input);

}  // namespace opline::onnxruntime
