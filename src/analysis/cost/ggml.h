#pragma once

#include "analysis/cost/layer_costs.h"
#include "profile/profile.h"

namespace opline {

struct StepCost {
  std::optional<Arithmetic> arithmetic;
  std::optional<LayerCosts::Traffic> traffic;
};

// Of one execution. A layer of ggml has a step for each of its shapes, so the cost is the step's.
StepCost CostOfGgmlStep(const Graph& graph, const Step& step);

}  // namespace opline
