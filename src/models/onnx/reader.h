#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

namespace opline::onnx {

// Reads a model's structure without touching its weights. The bodies of If, Loop and Scan are
// numbered in file order from 1; each call of a local function gets a subgraph after those.
Result<Graph> ReadGraph(std::string_view model);

}  // namespace opline::onnx
