#pragma once

#include "graph/graph.h"

// What each layer of a transformer is for.
namespace opline {

inline constexpr const char* kAttentionRole = "attention";
inline constexpr const char* kFeedForwardRole = "feed-forward";
inline constexpr const char* kNormRole = "norm";
inline constexpr const char* kEmbeddingRole = "embedding";
inline constexpr const char* kOutputRole = "output";
inline constexpr const char* kOtherRole = "other";

// A layer's attribute "role" comes first. If no layer has one, and the graph has attention, they
// go by their modules' names, and then by their places in the graph. It needs the layers' kinds.
void DeclareRoles(Graph& graph);

bool IsSoftmax(const Node& layer);

}  // namespace opline
