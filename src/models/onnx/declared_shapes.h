#pragma once

#include <map>

#include "graph/graph.h"

namespace opline::onnx {

// What a file says of its inner tensors. Runtimes only warn if that is wrong, as it is once an
// input has been edited, so it is used last and only if none of it is contradicted.
class DeclaredShapes {
 public:
  // Takes them out of the graph.
  explicit DeclaredShapes(Graph& graph);

  // With a shape from any run. An unknown extent is one that was seen to change.
  void Compare(TensorId id, const Shape& seen);
  // Infers what the graph still lacks, and then falls back on the file.
  void Complete(Graph& graph) &&;

 private:
  bool AgreesWith(const Graph& graph) const;
  bool HoldsForAnyInputs(Graph& graph) const;

  std::map<TensorId, Shape> shapes_;
  bool is_stale_ = false;
};

// Whether the file fixes a shape that cannot be fixed, as an exporter does that notes the shapes of
// one traced run.
bool DeclaresOneRunsShapes(const Graph& graph);

}  // namespace opline::onnx
