#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/standard_facts.h"
#include "profile/timeline_builder.h"

namespace opline {

struct SyntheticStep {
  std::string type;
  double microseconds;
  std::string backend = "CPU";
};

// One layer for each step. `slowdown` multiplies the time of a step in a run.
inline std::shared_ptr<Profile> MakeUpProfile(
    const std::vector<SyntheticStep>& steps, int runs,
    const std::function<double(int run, std::size_t step)>& slowdown = nullptr) {
  auto profile = std::make_shared<Profile>();
  const ModelId model = profile->models.Add({.name = "made up"});
  for (const SyntheticStep& step : steps) {
    const auto index = static_cast<std::uint32_t>(profile->steps.size());
    const std::string name = "block/layer" + std::to_string(index);
    const NodeId layer =
        profile->models[model].graph.nodes.Add({.name = name, .type = step.type, .index = index});
    profile->steps.Add({.model = model,
                        .name = name,
                        .type = step.type,
                        .backend = step.backend,
                        .kind = StepKind::kLayer,
                        .layers = {layer}});
  }
  profile->models[model].backends = {{"CpuRef", {BackendClass::kReference}},
                                     {"CPU", {BackendClass::kCpu}},
                                     {"Xnnpack", {BackendClass::kCpu}},
                                     {"CUDA", {BackendClass::kDevice}}};
  DeclareStandardFacts(profile->models[model].graph);
  TimelineBuilder timeline(*profile);
  TimelineBuilder::Lane& lane = timeline.AddLane(0);
  Nanos now{};
  for (int run = 0; run < runs; ++run) {
    lane.BeginRun(now, model, kNoName, Run::Mark::kNone);
    for (const StepId id : profile->steps.ids()) {
      const auto i = static_cast<std::size_t>(id);
      lane.BeginStep(now, id);
      now += Nanos(static_cast<std::int64_t>(1000 * steps[i].microseconds *
                                             (slowdown ? slowdown(run, i) : 1)));
      lane.EndStep(now, id);
    }
    lane.EndRun(now, model);
    now += Nanos(1);
  }
  timeline.Finish();
  return profile;
}

}  // namespace opline
