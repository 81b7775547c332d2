#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

// ONNX Runtime's .ort files hold an ONNX graph, as it was after optimizing, in FlatBuffers.
namespace opline::onnx {

bool IsOrtFormat(std::string_view bytes);

// The same model as an ONNX file, without the values of any tensor that is not tiny.
Result<std::string> FromOrtFormat(std::string_view model);

}  // namespace opline::onnx
