#include "link/run_inputs.h"

#include <algorithm>
#include <utility>

#include "profile/run_uses.h"

namespace opline::link {

void RunInputs::ApplyTo(Graph& graph) const {
  for (const Input& input : common.value_or(std::vector<Input>())) {
    for (const TensorId id : graph.subgraphs[kMainGraph].inputs) {
      Tensor& tensor = graph.tensors[id];
      if (tensor.name == input.name && input.type.shape) tensor.type.shape = input.type.shape;
    }
  }
}

bool RunInputs::Match(const Profile& profile, const Step& step) const {
  if (!common) return true;
  return !vary && (step.shapes_for ? HaveSameShapes(*common, profile.inputs[*step.shapes_for])
                                   : are_like_first_run);
}

IdVector<ModelId, RunInputs> GatherRunInputs(const Profile& profile,
                                             std::optional<std::size_t> warmup,
                                             std::optional<std::size_t> pid) {
  IdVector<ModelId, RunInputs> all(profile.models.size());
  if (profile.inputs.empty()) return all;
  const auto uses = ClassifyRuns(profile, warmup);
  const auto is_unknown = [](const Input& input) { return !input.type.shape; };
  for (const RunUse use : {RunUse::kCounted, RunUse::kWarmup}) {
    IdVector<ModelId, std::uint64_t> previous(profile.models.size());
    for (const RunId id : profile.runs.ids()) {
      const Run& run = profile.runs[id];
      if (!run.inputs || uses[id] != use || (pid && profile.PidOf(run) != pid)) continue;
      if (std::exchange(previous[run.model], run.inputs_key()) == run.inputs_key()) continue;
      const std::vector<Input> given = profile.InputsOf(run);
      RunInputs& inputs = all[run.model];
      if (!inputs.common) inputs.common = given;
      const bool is_same = HaveSameShapes(*inputs.common, given) &&
                           std::none_of(given.begin(), given.end(), is_unknown);
      // In an excerpt, the first run may have gone unrecorded.
      inputs.are_like_first_run = inputs.are_like_first_run && is_same && !profile.is_excerpt;
      if (use != RunUse::kCounted) continue;
      inputs.vary = inputs.vary || !is_same;
      KeepCommonShapes(*inputs.common, given);
    }
  }
  return all;
}

}  // namespace opline::link
