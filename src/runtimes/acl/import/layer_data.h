#pragma once

#include "graph/graph.h"
#include "kit/import/json.h"

namespace opline::acl {

// `data` is the node's entry in "layer_data", or null.
NodeId AddLayer(const std::string& name, const json::Value& data, Graph& graph);

}  // namespace opline::acl
