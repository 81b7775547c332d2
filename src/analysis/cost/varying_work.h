#pragma once

#include <map>
#include <memory>

#include "analysis/cost/row_work.h"

namespace opline {

// The mean work of one execution over a selection's runs, each with its own shapes.
struct VaryingWork {
  struct OfStep {
    Work work;
    std::optional<Shape> output;  // As far as its executions agree.
  };

  // For a model whose steps' own tensors tell their work.
  std::map<StepId, OfStep> by_step;
  // For one whose graph does. An entry is empty where too few runs were read.
  std::vector<std::optional<Work>> by_row;
  // Of a graph with the shapes that all these runs share, and each layer's mean arithmetic.
  std::shared_ptr<const LayerCosts> layer_costs;
  bool is_approximate = false;
  bool lacks_shapes = false;  // Of so many runs that some rows have no cost.
};

// Empty if the runs say nothing of their shapes that the model does not.
VaryingWork FindVaryingWork(const Profile& profile, const Selection& selection,
                            const std::vector<Row>& rows, const RowWork& row_work);

}  // namespace opline
