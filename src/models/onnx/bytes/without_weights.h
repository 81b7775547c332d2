#pragma once

#include <string>

#include "base/result.h"

namespace opline::onnx {

// Reads what Skeleton needs of a model's file, and steps over the rest. This is for hooks, which
// must not map the file: the kernel would count the cached weights around each header as the
// host's memory, and kill the host if the file were cut short meanwhile.
//
// It fails unless the path is a regular file, since a pipe can be read only once. The result is
// empty if the file is not a Protocol Buffers message.
Result<std::string> ReadWithoutWeights(const std::string& path);

}  // namespace opline::onnx
