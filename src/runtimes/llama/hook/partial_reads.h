#pragma once

#include <opline/opline.h>

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "runtimes/llama/hook/abi.h"

// The costs of nodes that touch only a part of a large tensor. Their shapes would overstate it: the
// cache is padded and masked, and a token uses few of the experts.
namespace opline::llama {

enum class Partial : std::uint8_t { kNo, kAttention, kExpertMatmul, kExpertBias, kCacheWrite };
Partial PartialOf(std::string_view op);

struct Touched {
  std::int64_t rows = 0;   // Keys or experts, each counted once.
  std::int64_t pairs = 0;  // Of a query and a key.

  auto operator<=>(const Touched&) const = default;
};

// Empty if it depends on the values of a mask or a routing.
std::optional<Touched> TouchedByShapes(Partial partial, const Tensor& node);

// Reads masks and routings, each once. It lives while one graph is computed.
class TouchCounter {
 public:
  // The node's inputs must have been computed, and be in the host's memory.
  std::optional<Touched> Count(Partial partial, const Tensor& node);

 private:
  std::map<const Tensor*, Touched> counted_;
};

opline_cost CostOf(const Api& api, Partial partial, const Tensor& node, Touched touched);

}  // namespace opline::llama
