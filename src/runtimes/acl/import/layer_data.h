#pragma once

#include "graph/graph.h"
#include "kit/import/json.h"

namespace opline::acl {

// The layers of a node: two if it is a convolution with a batch normalization, which is named
// "a+b". `data` is its entry in "layer_data", or null. `multiplies` says that one of its kernels is
// a GEMM.
std::vector<NodeId> AddLayers(const std::string& name, const json::Value& data, bool multiplies,
                              Graph& graph);

}  // namespace opline::acl
