#pragma once

#include "link/pairing.h"
#include "profile/profile.h"

namespace opline::onnxruntime {

// Carries what the runtime showed of its tensors over to the original graph, which settles symbolic
// extents. It starts with the constants that the runtime folded.
class SeenShapes {
 public:
  SeenShapes(Graph& original, const Graph& executed, const link::Pairing& pairing);
  void AddStep(const Node& node, const Step& step);

 private:
  void Add(TensorId executed, const TensorType& seen);
  void AddAll(std::vector<TensorId> executed, const std::vector<TensorType>& seen,
              bool first_is_sure);

  Graph& original_;
  const Graph& executed_;
  const link::Pairing& pairing_;
};

}  // namespace opline::onnxruntime
