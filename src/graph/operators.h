#pragma once

#include <string_view>

// What kinds of operator there are, as far as linking cares.
namespace opline::link {

// What ONNX calls an operator of TFLite or ggml that it has too. Any other keeps its name.
std::string_view CommonType(std::string_view type);

// Lower ranks first. A fused step counts under the member that ranks first.
int Priority(std::string_view type);

// Convolutions and matrix products.
bool IsProduct(std::string_view type);
// Layout changes, copies and casts: the only steps that can be `inserted`.
bool IsLayout(std::string_view type);
bool IsQuantization(std::string_view type);
bool IsActivation(std::string_view type);
// Does nothing at inference time.
bool IsNoOp(std::string_view type);

}  // namespace opline::link
