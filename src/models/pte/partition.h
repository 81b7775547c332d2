#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace opline::pte {

// A graph for XNNPACK, whose nodes refer to its values by position.
struct Partition {
  struct Value {
    TensorType type;
    bool is_constant = false;
    std::optional<std::uint32_t> argument{};  // Its position among those of the delegate's call.
  };
  struct Operation {
    Node layer;
    std::vector<std::size_t> inputs{};
    std::vector<std::size_t> outputs{};
  };

  std::vector<Value> values;
  std::vector<Operation> operations;
};

// It throws flat::Damaged.
Partition ReadPartition(std::string_view tables);

}  // namespace opline::pte
