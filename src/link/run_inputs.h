#pragma once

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

// `warmup` decides which runs count, as for ClassifyRuns.
IdVector<ModelId, RunInputs> GatherRunInputs(const Profile& profile,
                                             std::optional<std::size_t> warmup,
                                             std::optional<std::size_t> pid);

}  // namespace opline::link
