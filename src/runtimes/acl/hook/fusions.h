#pragma once

#include <map>
#include <set>
#include <vector>

#include "runtimes/acl/hook/nodes.h"

namespace opline::acl {

// For each node of the finalized graph, the nodes as written whose work it does. Both are by id.
std::map<std::uint32_t, std::set<std::uint32_t>> FindOrigins(const std::vector<GraphNode>& written,
                                                             const std::vector<GraphNode>& final);

}  // namespace opline::acl
