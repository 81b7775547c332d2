#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/tensor_type.h"

// Changes to the inputs of a model. All else is kept byte for byte. Each result is empty if there
// is nothing to change, or the inputs are damaged.
namespace opline::onnx {

// A single value stays: it is likely an option with a default, such as a threshold.
std::optional<std::string> WithoutInitializersAsInputs(std::string_view model);
// `shapes` are by the inputs' names.
std::optional<std::string> WithFixedDimensions(std::string_view model,
                                               const std::map<std::string, Shape>& shapes);

}  // namespace opline::onnx
