#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace opline::acl {

// What is not known is left out.
std::map<std::string, std::string> LayerData(const Graph& graph, const Node& layer);

}  // namespace opline::acl
