#pragma once

#include <string>
#include <string_view>

#include "runtimes/onnxruntime/hook/live_graph.h"

namespace opline::onnxruntime {

// What an ONNX file has besides its graph and functions: its version and operator sets.
std::string HeaderOf(std::string_view model);

// A whole graph as an ONNX file without weights.
std::string ExecutedModel(const LiveGraph& graph, std::string_view header);

}  // namespace opline::onnxruntime
