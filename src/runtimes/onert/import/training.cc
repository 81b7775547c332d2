#include "runtimes/onert/import/training.h"

#include <algorithm>
#include <map>

#include "runtimes/onert/abi/api.h"

namespace opline::onert {
namespace {

struct Pass {
  TimedInterval* run;
  std::vector<TimedInterval*> steps{};
};

// The loss comes last in the forward pass, and first in the backward one.
bool IsBackward(const Pass& pass, const Profile& profile) {
  Nanos loss = Nanos::max(), layer = Nanos::max();
  for (const TimedInterval* interval : pass.steps) {
    const Step& step = profile.steps[std::get<StepId>(interval->what)];
    if (IsLoss(step.type)) loss = std::min(loss, interval->begin);
    if (step.kind == StepKind::kLayer) layer = std::min(layer, interval->begin);
  }
  return loss <= layer;
}

std::map<std::pair<ModelId, Nanos>, Pass> PassesIn(std::vector<TimedInterval>& intervals,
                                                   const Profile& profile) {
  std::set<ModelId> trained;
  for (const Step& step : profile.steps) {
    if (IsLoss(step.type)) trained.insert(step.model);
  }
  std::map<std::pair<ModelId, Nanos>, Pass> passes;  // By their end.
  for (TimedInterval& interval : intervals) {
    const auto* model = std::get_if<ModelId>(&interval.what);
    if (model != nullptr && trained.contains(*model)) passes[{*model, interval.end}] = {&interval};
  }
  for (TimedInterval& interval : intervals) {
    const auto* step = std::get_if<StepId>(&interval.what);
    if (step == nullptr) continue;
    const ModelId model = profile.steps[*step].model;
    const auto found = passes.lower_bound({model, interval.end});
    if (found != passes.end() && found->first.first == model &&
        found->second.run->begin <= interval.begin)
      found->second.steps.push_back(&interval);
  }
  return passes;
}

}  // namespace

void TellPassesApart(std::vector<TimedInterval>& intervals, Profile& profile) {
  const auto passes = PassesIn(intervals, profile);
  if (passes.empty()) return;
  const NameId forward = profile.names.Add(kForwardPhase);
  const NameId backward = profile.names.Add(kBackwardPhase);
  std::map<StepId, StepId> twins;
  for (const auto& [key, pass] : passes) {
    pass.run->phase = IsBackward(pass, profile) ? backward : forward;
    if (pass.run->phase == forward) continue;
    for (TimedInterval* interval : pass.steps) {
      const auto [twin, is_new] = twins.try_emplace(std::get<StepId>(interval->what));
      if (is_new) {
        Step step = profile.steps[twin->first];
        step.work = Work();  // A layer's cost is that of its forward pass.
        twin->second = profile.steps.Add(std::move(step));
      }
      interval->what = twin->second;
    }
  }
}

}  // namespace opline::onert
