#pragma once

#include <map>
#include <string>
#include <string_view>

#include "models/model_format.h"

namespace opline::onnx {

// The main graph's inputs that are sequences of tensors, or optional, or both.
std::map<std::string, Container> ContainerInputs(std::string_view model);

}  // namespace opline::onnx
