#pragma once

#include <vector>

#include "link/pairing.h"
#include "profile/profile.h"

namespace opline::link {

// What one executed node stands for.
struct Claim {
  StepKind kind = StepKind::kUnmapped;
  Link link = Link::kInferred;
  std::vector<NodeId> layers;  // In no order. For an inserted node, those of the node it serves.
};

struct Claims {
  IdVector<NodeId, Claim> nodes;  // Indexed by the executed graph.
  // Indexed by the original: the layer lies between paired tensors, but needed no work.
  IdVector<NodeId, bool> eliminated;
};

// Gives each executed node the layers between its outputs and its inputs in the original graph.
// This needs no knowledge of the fusion. Nodes joined by an unpaired tensor share their layers.
Claims ClaimLayers(const GraphPair& graphs, const Pairing& pairing);

}  // namespace opline::link
