#include "runtimes/tensorrt/import/importer.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/strings.h"
#include "kit/import/averages.h"
#include "runtimes/tensorrt/import/files.h"

namespace opline::tensorrt {
namespace {

Status CheckWhole(const Timings& timings, Profile& profile) {
  if (timings.total && timings.total->RowsExceed())
    return Error{timings.total->Text(), "give the output of one trtexec, as it was printed"};
  if (timings.cut_off) profile.NoteLoss("the file is cut off: the layers after that are missing");
  if (timings.unread_rows > 0)
    profile.NoteLoss(Count(timings.unread_rows, "line") + " in a table could not be read");
  if (timings.total && timings.total->RowsFallShort())
    profile.NoteLoss("rows are missing: " + timings.total->Text());
  return {};
}

// Returns how many of its steps are described.
Result<std::size_t> AddEngine(const Timings& timings, const std::map<std::string, LayerInfo>& infos,
                              Profile& profile) {
  OPLINE_TRY(CheckWhole(timings, profile));
  AveragesBuilder builder(profile,
                          {.name = timings.model,
                           .runtime = "TensorRT",
                           .properties = {{"timer", "built-in profiler, on the device"}}},
                          {timings.runs});
  std::vector<StepId> steps;
  std::size_t described = 0;
  for (const Timing& timing : timings.steps) {
    described += infos.count(timing.name);
    Step step{
        .name = timing.name, .backend = "TensorRT", .calls = timings.runs, .median = timing.median};
    OPLINE_LET(id, builder.AddStep(std::move(step), timing.total));
    steps.push_back(id);
  }
  SplitSteps(profile, builder.model(), steps, infos);
  return described;
}

}  // namespace

bool IsTrtexecProfile(std::string_view first_bytes) {
  static const RE2 json(
      R"re(^\s*\[\s*\{\s*"count"\s*:\s*\d|^\s*\[[^\]]*"timeMs"\s*:|^\s*\{\s*"(Layers|Bindings)"\s*:\s*\[)re",
      RE2::Latin1);
  static const RE2 in_log(
      R"re(=== Profile \(\d+ iterations \) ===|Time ?\(ms\) +Avg\. ?(Time )?\(ms\)|"timeMs" *: *[\d.e+-]+, *"averageMs")re",
      RE2::Latin1);
  return RE2::PartialMatch(first_bytes, json) || RE2::PartialMatch(first_bytes, in_log);
}

std::string_view AdviseOnOtherOutput(std::string_view first_bytes) {
  if (first_bytes.starts_with("ftrt") || first_bytes.starts_with("ptrt"))
    return "it is a TensorRT engine: run 'trtexec --loadEngine=FILE --exportProfile=profile.json', "
           "and give that";
  if (Contains(first_bytes, "\"computeMs\"") && Contains(first_bytes, "\"latencyMs\""))
    return "it is from trtexec's --exportTimes, which has no layers: give the file of "
           "--exportProfile";
  if (Contains(first_bytes, "TensorRT.trtexec") || Contains(first_bytes, "GPU Compute Time: "))
    return "it is a log of trtexec without the layers' times: add --dumpProfile "
           "--separateProfileRun";
  static const RE2 total(R"(\[I\] [ \d.]*(?:Total[ \d.]* 100\.0| 100\.0 +Total))", RE2::Latin1);
  if (RE2::PartialMatch(first_bytes, total))
    return "it has rows of trtexec's profile without their heading: copy from '=== Profile'";
  return "";
}

Result<Profile> ReadTrtexecProfile(ByteStream& input, ByteStream* layer_info) {
  OPLINE_LET(tables, ReadTimings(input));
  const std::size_t empty =
      std::erase_if(tables, [](const auto& one) { return one.steps.empty(); });
  if (tables.empty())
    return Error{"it has no layers' times, or no count of runs",
                 "run trtexec with --exportProfile=FILE, and copy all of that"};
  Result<std::map<std::string, LayerInfo>> infos =
      layer_info != nullptr ? ReadLayerInfo(*layer_info) : std::map<std::string, LayerInfo>();
  if (!infos) return Error{"in its --layer-info, " + infos.error().what, infos.error().hint};

  Profile profile;
  if (empty > 0) profile.NoteLoss(Count(empty, "table") + " had no row that could be read");
  std::size_t steps = 0, described = 0;
  for (const Timings& timings : tables) {
    OPLINE_LET(known, AddEngine(timings, *infos, profile));
    steps += timings.steps.size();
    described += known;
  }
  if (layer_info != nullptr && 2 * described < steps)
    return Error{
        fmt::format("its --layer-info has only {} of its {}", described, Count(steps, "step")),
        "export both from one engine"};
  if (layer_info != nullptr && described < steps)
    profile.warnings.push_back(Count(steps - described, "step") +
                               " not in the layer information, which may be another engine's");
  return profile;
}

}  // namespace opline::tensorrt
