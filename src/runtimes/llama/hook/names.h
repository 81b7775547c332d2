#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace opline::llama {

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

}  // namespace opline::llama
