#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "profile/profile.h"

namespace opline {

// Builds a model from a table that has only each step's time over all runs.
class AveragesBuilder {
 public:
  AveragesBuilder(Profile& profile, Model model, Averages averages);

  Model& model() { return profile_.models[model_]; }
  NodeId AddLayer(std::string name, std::string type,
                  std::optional<std::uint32_t> index = std::nullopt);
  // Fails once the sum is no longer a possible time.
  Result<StepId> AddStep(Step step, Nanos total);

 private:
  Profile& profile_;
  ModelId model_;
  Nanos end_{};
};

}  // namespace opline
