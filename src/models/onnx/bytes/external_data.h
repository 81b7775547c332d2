#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace opline::onnx {

// The files, relative to a sound model, that hold its weights, and how many bytes
// each must have at least.
std::map<std::string, std::uint64_t> ExternalDataFiles(std::string_view model);

}  // namespace opline::onnx
