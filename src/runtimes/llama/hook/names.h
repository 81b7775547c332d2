#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtimes/llama/hook/abi.h"

namespace opline::llama {

// Such a node does no work, and is no layer.
bool IsView(std::string_view op);

// Gives each node of one graph a name that is the same in every graph of the model, such as
// "blk.3/attention/attn_q". llama.cpp's own repeat, or hold the node's position.
class Namer {
 public:
  struct Name {
    std::string text;
    std::string_view role;
  };

  // Nodes come in order. `weight` is the name of the one that the node reads or, for a norm,
  // that scales its result.
  Name Next(std::string_view name, std::string_view op, std::string_view weight);

 private:
  std::optional<int> block_;
  std::string_view role_ = "other";
  std::map<std::string, int> uses_;
};

// For a program whose tensors have no names to go by.
struct GraphNames {
  std::unordered_map<const Tensor*, Namer::Name> nodes;  // All but the views.
  std::unordered_map<const Tensor*, std::string> weights;
};
using NameGraph = GraphNames(const Api& api, std::span<const Tensor* const> nodes);

}  // namespace opline::llama
