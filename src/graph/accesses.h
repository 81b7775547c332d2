#pragma once

#include "graph/graph.h"

// Operators that touch only a part of a tensor: lookups, caches and mixtures of experts.
namespace opline {

// How many elements one execution must read. Empty for an input that is read whole, and
// kUnknownSize if it is a part of unknown size.
std::optional<double> ElementsRead(const Graph& graph, const Node& layer, std::size_t input);
// Likewise, for a buffer that is updated in place.
std::optional<double> ElementsWritten(const Graph& graph, const Node& layer, std::size_t output);

// How many weights an input stands for. That is more than its elements if they are packed in bytes.
double WeightsIn(const Graph& graph, const Node& layer, std::size_t input);

}  // namespace opline
