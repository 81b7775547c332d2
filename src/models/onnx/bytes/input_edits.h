#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/tensor_type.h"

// Changes to the inputs of a model. All else is kept byte for byte. Each result is empty if there
// is nothing to change, or the inputs are damaged.
namespace opline::onnx {

// Such a default is likely a state that programs feed.
std::vector<std::string> InitializersOfZeros(std::string_view model);
std::optional<std::string> WithoutInputs(std::string_view model,
                                         const std::set<std::string>& names);
// `shapes` are by the inputs' names.
std::optional<std::string> WithFixedDimensions(std::string_view model,
                                               const std::map<std::string, Shape>& shapes);

}  // namespace opline::onnx
