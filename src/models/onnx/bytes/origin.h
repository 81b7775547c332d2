#pragma once

#include <string>
#include <string_view>

namespace opline::onnx {

// Given one entry of a node's metadata, appends what it says of the module and the line that the
// node came from, as our own fields. torch.onnx.export writes these.
void AppendOrigin(std::string_view entry, std::string& node);

}  // namespace opline::onnx
