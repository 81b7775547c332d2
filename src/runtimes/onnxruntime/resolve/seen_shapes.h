#pragma once

#include "link/pairing.h"
#include "profile/profile.h"

namespace opline::link {

// What the counted runs of a model were given.
struct RunInputs {
  // Settles the extents that the graph leaves open, where the runs agree on them.
  void ApplyTo(Graph& graph) const;
  // Whether every one of them had the inputs that the step's shapes were seen with.
  bool Match(const Profile& profile, const Step& step) const;

  std::optional<std::vector<Input>> common;  // Empty if the runs do not say.
  bool vary = false;                         // Or may, for all that is known.
  bool are_like_first_run = true;
};
IdVector<ModelId, RunInputs> GatherRunInputs(const Profile& profile,
                                             std::optional<std::size_t> warmup);

// Carries what the runtime showed of its tensors over to the original graph, which settles symbolic
// extents. It starts with the constants that the runtime folded.
class SeenShapes {
 public:
  SeenShapes(Graph& original, const Graph& executed, const Pairing& pairing);
  void AddStep(const Node& node, const Step& step);

 private:
  void Add(TensorId executed, const TensorType& seen);
  void AddAll(std::vector<TensorId> executed, const std::vector<TensorType>& seen,
              bool first_is_sure);

  Graph& original_;
  const Graph& executed_;
  const Pairing& pairing_;
};

}  // namespace opline::link
