#pragma once

#include "importers/json.h"
#include "profile/graph.h"

namespace opline::acl {

// `data` is the node's entry in "layer_data", or null.
NodeId AddLayer(const std::string& name, const json::Value& data, Graph& graph);

}  // namespace opline::acl
