#pragma once

#include "graph/arithmetic.h"

namespace opline {

// For each element.
inline constexpr Arithmetic kSoftmax{0, 4, 1};

// Of any operator whose name ends in "Attention". Every query meets every key, as in the formula: a
// causal mask or padding is not taken off, but what lies outside a sliding window is.
Arithmetic AttentionArithmetic(const Graph& graph, const Node& layer);

// The key-value cache of a GroupQueryAttention, in positions.
struct CacheUse {
  double added = kUnknownSize;
  double attended = kUnknownSize;  // By a query. The added ones are among them.
  // Past and present are one buffer with room to spare, of which only a part is touched.
  bool is_in_place = false;
};
CacheUse CacheUseOf(const Graph& graph, const Node& layer);

// How much of its cache it uses is in an input's values, or in a table of pages.
bool HasUnknownCacheUse(const Node& layer);

}  // namespace opline
