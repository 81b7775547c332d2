#include "kit/import/averages.h"

#include <utility>

namespace opline {

AveragesBuilder::AveragesBuilder(Profile& profile, Model model, Averages averages)
    : profile_(profile) {
  profile.is_laid_out = true;
  model.averages = averages;
  model_ = profile.models.Add(std::move(model));
}

NodeId AveragesBuilder::AddLayer(std::string name, std::string type,
                                 std::optional<std::uint32_t> index) {
  Graph& graph = model().graph;
  const NodeId id = graph.nodes.Add({.name = std::move(name),
                                     .type = std::move(type),
                                     .index = index.value_or(graph.nodes.size())});
  return graph.subgraphs[kMainGraph].nodes.emplace_back(id);
}

// The steps are laid end to end, outside any run.
Result<StepId> AveragesBuilder::AddStep(Step step, Nanos total) {
  if (total < Nanos(0) || total > Nanos(kMaxTimeNs / 2) - end_)
    return Error{"the time of '" + step.name + "' is negative or absurdly long",
                 "give the file as it was written"};
  step.model = model_;
  step.order = static_cast<std::uint32_t>(profile_.steps.size());
  const StepId id = profile_.steps.Add(std::move(step));
  profile_.held.executions.push_back({std::exchange(end_, end_ + total), total, total, id});
  return id;
}

}  // namespace opline
