#pragma once

#include "link/claims.h"

namespace opline::openvino {

using NodeClaims = IdVector<NodeId, link::Claim>;  // Indexed by the executed graph.

// The names that OpenVINO kept are anchors, and the dataflow of both graphs decides the rest.
NodeClaims ClaimLayers(const Graph& file, const Graph& executed);

// A copy, a cast or a change of scale, which an optimizer may well drop or fold.
bool NeedsNoWork(const Node& layer);

}  // namespace opline::openvino
