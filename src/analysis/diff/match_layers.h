#pragma once

#include <array>
#include <optional>

#include "graph/dataflow.h"

namespace opline {

// For each layer of either graph, the one that it is in the other.
using LayerMatches = std::array<IdVector<NodeId, std::optional<NodeId>>, 2>;

// "253", "n12", "Conv_12", "node_conv2d_3", "onnx::MatMul_210", "input.4".
bool IsNumbered(std::string_view name);

// By the names that an author gave, then by the place in the dataflow. Names that an exporter
// numbered come last, since one new layer shifts them all.
LayerMatches MatchLayers(const std::array<const Graph*, 2>& graphs,
                         const std::array<const link::Dataflow*, 2>& flows);

}  // namespace opline
