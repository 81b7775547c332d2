#pragma once

#include <array>
#include <optional>
#include <set>
#include <string_view>

#include "graph/graph.h"

namespace opline {

// The modules of two forms of one model, such as a program and its export. Their layers have
// nothing else in common.
class SharedModules {
 public:
  // Empty if the graphs have few modules in common.
  static std::optional<SharedModules> Of(const std::array<const Graph*, 2>& graphs);

  // Without the wrappers that only that side has around the model.
  std::string_view PathOf(int side, const Node& layer) const;
  // Whether both have it, if only around other modules.
  bool IsShared(std::string_view path) const { return shared_.contains(path); }

 private:
  std::array<int, 2> wrappers_{};
  std::set<std::string_view> shared_;
};

}  // namespace opline
