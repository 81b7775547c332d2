#pragma once

#include <set>
#include <span>
#include <vector>

#include "graph/dataflow.h"

namespace opline {

// What one execution of some of a graph's layers takes.
class LayerCosts {
 public:
  explicit LayerCosts(const Graph& graph);

  std::optional<Arithmetic> ArithmeticOf(NodeId layer) const {
    return graph_.nodes[layer].facts.arithmetic;
  }
  // A weight that several of them read counts once.
  std::optional<double> ParametersOf(std::span<const NodeId> layers) const;
  // What the layers pass to each other need never be in memory. A step `in_integers` reads what the
  // model dequantizes as it is stored.
  std::optional<Traffic> TrafficOf(std::span<const NodeId> fused, bool in_integers = false) const;
  // What fused layers take from the others, and what they give them.
  struct Edge {
    std::vector<TensorId> read, written;
  };
  Edge EdgeOf(std::span<const NodeId> fused) const;
  // It works only on constants or shapes.
  bool IsBookkeeping(NodeId layer) const;

  // Of all the weights that the graph's layers read, as it stores them.
  std::optional<double> WeightBytes() const;
  // Its result can be its first input under another name.
  bool IsView(NodeId layer) const;

  const Graph& graph() const { return graph_; }
  const link::Dataflow& flow() const { return flow_; }

 private:
  bool Leaves(TensorId output, NodeId maker, std::span<const NodeId> fused,
              const std::set<NodeId>& members) const;
  std::optional<double> BytesRead(const Node& layer, std::size_t input) const;
  double ShareNeeded(const Node& layer, const std::set<NodeId>& members) const;

  const Graph& graph_;
  link::Dataflow flow_;
  IdVector<TensorId, bool> is_output_;
};

}  // namespace opline
