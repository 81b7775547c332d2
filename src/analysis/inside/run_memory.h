#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/memory.h"
#include "analysis/rows.h"
#include "graph/layer_costs.h"

namespace opline {

// The memory of the one run that needs the most, of those for which it is known.
struct RunMemory {
  std::uint64_t peak() const { return activations + scratch.value_or(0); }
  // Empty if none of the steps ran in that run.
  std::optional<RowMemory> Of(std::span<const StepId> steps) const;

  bool is_measured = false;  // Otherwise it is planned.
  std::optional<RunId> run{};
  StepId peak_step{};
  // At the peak. A plan does not know the scratch.
  std::uint64_t activations = 0;
  std::optional<std::uint64_t> scratch{};
  std::vector<NamedBytes> at_peak{};   // By the layer that made them, the largest first.
  std::optional<double> weights{};     // As the model stores them.
  IdMap<StepId, RowMemory> by_step{};  // In the order of the run.
};

// Its main layer with that one's module, where it has any.
std::string TitleOfStep(const Profile& profile, StepId id);

// From the model's footprints or else from its graph. `rows` are by layer, in order of execution.
std::optional<RunMemory> FindRunMemory(const Profile& profile, const Selection& selection,
                                       const LayerCosts& costs, std::span<const Row> rows);

}  // namespace opline
