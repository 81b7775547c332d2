#include "runtimes/tensorrt/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "kit/import/averages.h"
#include "runtimes/tensorrt/import/files.h"

namespace opline::tensorrt {

bool IsTrtexecProfile(std::string_view first_bytes) {
  static const RE2 sign(
      R"re(^\s*\[\s*\{\s*"count"\s*:\s*\d|^\s*\[[^\]]*"timeMs"\s*:|^\s*\{\s*"(Layers|Bindings)"\s*:\s*\[|=== Profile \(\d+ iterations \) ===)re",
      RE2::Latin1);
  return RE2::PartialMatch(first_bytes, sign);
}

Result<Profile> ReadTrtexecProfile(ByteStream& input, ByteStream* layer_info) {
  OPLINE_LET(timings, ReadTimings(input));
  if (timings.steps.empty() || timings.runs == 0)
    return Error{"it has no layers' times, or no count of runs",
                 "run trtexec with --exportProfile=FILE, and copy all of that"};
  Result<std::map<std::string, LayerInfo>> infos =
      layer_info != nullptr ? ReadLayerInfo(*layer_info) : std::map<std::string, LayerInfo>();
  if (!infos) return Error{"in its --layer-info, " + infos.error().what, infos.error().hint};

  Profile profile;
  if (timings.cut_off) profile.NoteLoss("the file is cut off: the layers after that are missing");
  AveragesBuilder builder(
      profile,
      {.runtime = "TensorRT", .properties = {{"timer", "built-in profiler, on the device"}}},
      {timings.runs});
  std::vector<StepId> steps;
  std::size_t described = 0;
  for (const Timing& timing : timings.steps) {
    described += infos->count(timing.name);
    Step step{
        .name = timing.name, .backend = "TensorRT", .calls = timings.runs, .median = timing.median};
    OPLINE_LET(id, builder.AddStep(std::move(step), timing.total));
    steps.push_back(id);
  }
  SplitSteps(profile, builder.model(), steps, *infos);
  if (layer_info != nullptr && 2 * described < timings.steps.size())
    return Error{fmt::format("its --layer-info has only {} of its {}", described,
                             Count(timings.steps.size(), "step")),
                 "export both from one engine"};
  if (layer_info != nullptr && described < timings.steps.size())
    profile.warnings.push_back(Count(timings.steps.size() - described, "step") +
                               " not in the layer information, which may be another engine's");
  return profile;
}

}  // namespace opline::tensorrt
