#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace opline::onnx {

// A model's structure, still as an ONNX file, without weights, doc strings or metadata. Of the
// constants it keeps only scalars and the short lists that decide shapes. The weights' bytes are
// never touched. It fails if the bytes are not a whole ONNX or .ort model.
Result<std::string> Skeleton(std::string_view model);

// Whether the bytes are an ONNX model, the start of one, or one that was converted to .ort.
bool Resembles(std::string_view bytes);

}  // namespace opline::onnx
