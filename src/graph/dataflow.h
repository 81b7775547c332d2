#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace opline::link {

// What a tensor's values depend on. An optimizer can fold the first two.
enum class Nature : std::uint8_t { kConstant, kShape, kVariable };

// Facts about how values flow through a graph.
struct Dataflow {
  explicit Dataflow(const Graph& graph);

  std::vector<NodeId> order;  // Topological, without the calls of local functions.
  // As in the graph, but small enough to stay in the cache when the graph does not.
  IdVector<TensorId, std::optional<NodeId>> producer;
  IdVector<TensorId, std::vector<NodeId>> consumers;
  IdVector<TensorId, Nature> nature;
  // Equal for tensors that equal operators compute from equal inputs. Optimizers keep one of those.
  IdVector<TensorId, TensorId> twin;
  IdVector<NodeId, bool> reaches_output;
};

}  // namespace opline::link
