#include "importers/onnxruntime/importer.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "profile/timeline_builder.h"

namespace opline {
namespace {

void AddTimeline(const ort::Trace& trace, ModelId model, Profile& profile) {
  TimelineBuilder builder(profile);
  TimelineBuilder::Lane& lane = builder.AddLane(0);
  std::vector<const ort::TraceSpan*> open;
  const auto close_to = [&](std::size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      const ort::TraceSpan& span = *open.back();
      if (span.node == ort::TraceSpan::kRun) {
        lane.EndRun(Nanos(span.end_ns), model);
      } else {
        lane.EndStep(Nanos(span.end_ns), StepId{span.node});
      }
    }
  };
  for (const ort::TraceSpan& span : trace.spans) {
    close_to(span.depth);
    lane.SetThread(span.thread);
    if (span.node == ort::TraceSpan::kRun) {
      lane.BeginRun(Nanos(span.begin_ns), model, kNoName, Run::Mark::kNone);
    } else {
      lane.BeginStep(Nanos(span.begin_ns), StepId{span.node});
    }
    open.push_back(&span);
  }
  close_to(0);
  if (const std::size_t unpaired = builder.Finish().unpaired; unpaired > 0) {
    profile.NoteLoss(Count(unpaired, "event") + " nested too deeply to be used");
  }
}

void AddWarnings(const ort::Trace& trace, Profile& profile) {
  if (trace.cut_off)
    profile.NoteLoss(
        "the file is cut off, or stops being JSON: only the whole runs before that are reported");
  if (trace.events >= ort::kProfilerEventLimit) {
    profile.NoteLoss("ONNX Runtime stopped recording at its limit of a million events");
  }
  if (trace.unreadable_events > 0) {
    profile.NoteLoss(Count(trace.unreadable_events, "event") + " could not be read");
  }
  if (trace.device_events > 0) {
    profile.warnings.push_back(
        fmt::format("device kernels are not read from this format: {} left out",
                    Count(trace.device_events, "event")));
  }
}

}  // namespace

Result<Profile> ReadOnnxRuntimeProfile(ByteStream& input) {
  OPLINE_LET(trace, ort::ReadTrace(input));
  if (trace.spans.empty() && trace.unreadable_events > 0) {
    return Error{"none of its events is sound JSON with numbers for 'ts' and 'dur'",
                 "give the file as ONNX Runtime wrote it"};
  }
  if (trace.spans.empty()) {
    return Error{trace.cut_off ? "it is cut off before its first step" : "it holds no run",
                 "run the model before profiling ends, and copy the whole file"};
  }
  Profile profile;
  const ModelId model = profile.models.Add({.runtime = "onnxruntime"});
  profile.models[model].properties["timer"] = "built-in profiler";
  for (ort::TraceNode& node : trace.nodes) {
    profile.steps.Add({.model = model,
                       .name = node.name,
                       .type = node.type,
                       .backend = node.backend,
                       .launch_only = ort::IsAsynchronous(node.backend),
                       .waits = ort::WaitsForDevice(node),
                       .inputs = std::move(node.inputs),
                       .outputs = std::move(node.outputs)});
  }
  AddTimeline(trace, model, profile);
  AddWarnings(trace, profile);
  return profile;
}

}  // namespace opline
