#include "runtimes/onnxruntime/import/importer.h"

#include <algorithm>
#include <map>

#include "base/strings.h"
#include "kit/import/trace_events/spans.h"
#include "profile/timeline_builder.h"
#include "runtimes/onnxruntime/abi/trace/digit_groups.h"
#include "runtimes/onnxruntime/abi/trace/event_reader.h"
#include "runtimes/onnxruntime/abi/trace/trace_builder.h"

namespace opline::onnxruntime {
namespace {

enum Argument { kType, kIndex, kProvider, kInputs, kOutputs, kParent, kStream };
constexpr std::array<std::string_view, 7> kArguments = {
    "op_name",           "node_index",  "provider", "input_type_shape",
    "output_type_shape", "parent_name", "stream"};

class ProfileReader {
 public:
  Result<Profile> Read(ByteStream& input) && {
    OPLINE_LET(damage, trace_events::Read(
                           input, kArguments, [&](const trace_events::Event& event) { Add(event); },
                           WithEscapedName));
    damage.unreadable += without_times_;
    // The runtime closes its array, so one that is open has lost its end.
    damage.cut_off = damage.cut_off || damage.left_open;
    Trace trace = std::move(builder_).Finish();
    if (trace.spans.empty() && damage.unreadable > 0)
      return Error{"none of its events is sound JSON with numbers for 'ts' and 'dur'",
                   "give the file as ONNX Runtime wrote it"};
    if (trace.spans.empty() && trace.impossible_times > 0)
      return Error{"all its steps have impossible times", "profile the model again"};
    if (trace.spans.empty())
      return Error{damage.cut_off ? "it is cut off before its first step" : "it holds no run",
                   "run the model before profiling ends, and copy the whole file"};
    model_ = profile_.models.Add({.runtime = "onnxruntime",
                                  .properties = {{"timer", "built-in profiler"}},
                                  .loading = std::move(loading_)});
    for (TraceNode& node : trace.nodes) {
      profile_.steps.Add({.model = model_,
                          .name = node.name,
                          .type = node.type,
                          .backend = node.backend,
                          .launch_only = IsAsynchronous(node.backend),
                          .waits = WaitsForDevice(node),
                          .inputs = std::move(node.inputs),
                          .outputs = std::move(node.outputs)});
    }
    damage.NoteIn(profile_);
    // A provider adds its own events afterwards. With more of the others, the limit was raised.
    if (damage.events >= kProfilerEventLimit &&
        damage.events - providers_events_ <= kProfilerEventLimit)
      profile_.NoteLoss("ONNX Runtime stopped recording at its limit of a million events");
    for (std::string& loss : LossesOf(trace)) profile_.NoteLoss(std::move(loss));
    NoteUnused();
    AddTimeline(trace);
    PlaceKernels();
    AddQueuedKernels(trace);
    return std::move(profile_);
  }

 private:
  void Add(const trace_events::Event& event) {
    const Event ours{event.category, event.name, event.arguments[kType], event.arguments[kIndex],
                     event.arguments[kProvider]};
    const bool is_kernel = event.category == "Kernel";
    providers_events_ += is_kernel || event.category == "Api" ? 1 : 0;
    const bool is_queued = ours.is_queued_kernel();
    if (event.category == "Session") NoteLoading(event);
    if (!is_kernel && !is_queued && !ours.is_run() && !ours.is_node()) return CountUnused(event);
    const auto span = event.Span();
    const bool has_times = span && span->first >= Nanos(0);
    if (!has_times && !is_queued) {
      ++without_times_;
      return;
    }
    const std::optional<Times> times = builder_.IfPossible(
        has_times ? std::optional(Times{span->first.count(), span->second.count()}) : std::nullopt);
    if (is_queued) return builder_.AddQueuedKernel(event.name, times);
    if (!times) return;
    if (is_kernel) return AddKernel(event, Nanos(times->begin_ns), Nanos(times->end_ns));
    const std::uint32_t node =
        builder_.Add(ours, *times, ParseNumber<std::uint32_t>(event.thread).value_or(0));
    ++spans_;
    if (node == TraceSpan::kRun) return;
    if (node == nodes_.size()) {
      nodes_.push_back(
          {std::string(event.arguments[kInputs]), std::string(event.arguments[kOutputs])});
      builder_.NoteTypes(node, ParseTypes(nodes_[node].inputs), ParseTypes(nodes_[node].outputs));
      nodes_[node].keys = {Key(event.name), Key(event.arguments[kType])};
    }
    // Most events repeat the shapes of the one before, to the letter.
    Seen& seen = nodes_[node];
    if (seen.inputs != event.arguments[kInputs] || seen.outputs != event.arguments[kOutputs])
      builder_.NoteTypes(node, ParseTypes(seen.inputs = event.arguments[kInputs]),
                         ParseTypes(seen.outputs = event.arguments[kOutputs]));
    for (const std::uint32_t key : seen.keys) latest_[key] = spans_ - 1;
  }

  void NoteLoading(const trace_events::Event& event) {
    const bool reads = event.name.starts_with("model_loading_");
    const auto span = event.Span();
    if (!span || (!reads && event.name != "session_initialization")) return;
    (loading_ ? *loading_ : loading_.emplace())
        .Add(reads ? Loading::Kind::kReading : Loading::Kind::kOther, reads ? "" : "initializing",
             span->second - span->first);
  }

  // The session's other events are its loading, or enclose the nodes. Fences are no work.
  void CountUnused(const trace_events::Event& event) {
    if (event.category == "Session" || event.phase == "M" ||
        (event.category == "Node" &&
         (event.name.ends_with("_fence_before") || event.name.ends_with("_fence_after"))))
      return;
    // Such calls of a driver are part of their node's time.
    if (event.category == "Api" && event.thread != "-1") {
      ++driver_calls_;
      return;
    }
    constexpr std::size_t kMostCategories = 8;
    const std::string label = "category '" + std::string(event.category) + "'";
    ++unused_[unused_.size() < kMostCategories || unused_.contains(label) ? label
                                                                          : "other categories"];
  }

  void NoteUnused() {
    for (const auto& [label, count] : unused_)
      profile_.NoteLoss(Count(count, "unknown event") + " of " + label + " left out");
    if (driver_calls_ > 0)
      profile_.warnings.push_back(Count(driver_calls_, "event") +
                                  " of category 'Api' not shown: their time is in their nodes'");
  }

  NameId Name(std::string_view text) {
    const NameId id{names_.Of(text) + 1};
    if (static_cast<std::size_t>(id) == profile_.names.size())
      profile_.names.Add(std::string(text));
    return id;
  }

  std::uint32_t Key(std::string_view name_or_type) {
    const std::uint32_t key = keys_.Of(name_or_type);
    latest_.resize(keys_.size());
    return key;
  }

  // The runtime writes a node's kernels right after it. Older versions name only the node's type.
  void AddKernel(const trace_events::Event& event, Nanos begin, Nanos end) {
    profile_.held.kernels.push_back(
        {.name = Name(event.name),
         .device = Name("GPU"),
         .queue = Name("stream " + std::string(event.arguments[kStream])),
         .begin = begin,
         .duration = end - begin});
    const std::string_view parent =
        event.arguments[event.arguments[kParent].empty() ? kType : kParent];
    launchers_.push_back(parent.empty() ? std::nullopt : latest_[Key(parent)]);
  }

  void AddTimeline(const Trace& trace) {
    TimelineBuilder::Lane& lane = timeline_.AddLane(0);
    const bool has_kernels = !launchers_.empty() || !trace.kernels.empty();
    if (has_kernels) places_.resize(spans_);
    std::vector<const TraceSpan*> open;
    const auto close_to = [&](std::size_t depth) {
      for (; open.size() > depth; open.pop_back()) {
        const TraceSpan& span = *open.back();
        if (span.node == TraceSpan::kRun) {
          lane.EndRun(Nanos(span.end_ns), model_);
        } else {
          lane.EndStep(Nanos(span.end_ns), StepId{span.node});
        }
      }
    };
    for (const TraceSpan& span : trace.spans) {
      close_to(span.depth);
      lane.SetThread(span.thread);
      if (span.node == TraceSpan::kRun) {
        lane.BeginRun(Nanos(span.begin_ns), model_, kNoName, Run::Mark::kNone);
      } else {
        lane.BeginStep(Nanos(span.begin_ns), StepId{span.node});
      }
      if (has_kernels) places_[span.file_order] = lane.Current();
      open.push_back(&span);
    }
    close_to(0);
    if (const std::size_t unpaired = timeline_.Finish().unpaired; unpaired > 0)
      profile_.NoteLoss(Count(unpaired, "event") + " nested too deeply to be used");
  }

  void PlaceKernels() {
    std::size_t outside = 0;
    for (std::size_t i = 0; i < launchers_.size(); ++i) {
      DeviceKernel& kernel = profile_.held.kernels[i];
      const Nanos begin = kernel.begin.value_or(Nanos(0));
      if (launchers_[i]) kernel.place = places_[*launchers_[i]];
      if (kernel.place.run == kNoRun) kernel.place.run = timeline_.RunAround(model_, begin);
      outside += kernel.place.run == kNoRun && !profile_.runs.empty() ? 1 : 0;
    }
    if (outside > 0)
      profile_.warnings.push_back(Count(outside, "kernel") + " outside any run left out");
  }

  void AddQueuedKernels(const Trace& trace) {
    for (const TraceKernel& kernel : trace.kernels) {
      profile_.held.kernels.push_back(
          {.name = Name(kernel.name),
           .device = Name(kQueuedKernelsDevice),
           .place = places_[trace.spans[kernel.step.value_or(kernel.run)].file_order],
           .begin = Nanos(kernel.begin_ns),
           .duration = Nanos(kernel.end_ns - kernel.begin_ns)});
    }
    if (const auto warning = WarningOfKernelsWithoutSteps(trace))
      profile_.warnings.push_back(*warning);
  }

  struct Seen {
    std::string inputs;
    std::string outputs;
    std::array<std::uint32_t, 2> keys{};
  };

  Profile profile_;
  ModelId model_{};
  std::optional<Loading> loading_;
  TimelineBuilder timeline_{profile_};
  TraceBuilder builder_;
  std::vector<Seen> nodes_;
  std::uint32_t spans_ = 0;
  std::size_t without_times_ = 0;
  std::size_t providers_events_ = 0;
  std::size_t driver_calls_ = 0;
  std::map<std::string, std::size_t> unused_;
  trace_events::Interner names_;
  trace_events::Interner keys_;
  // Spans go by their order in the file.
  std::vector<std::optional<std::uint32_t>> latest_;     // By key.
  std::vector<std::optional<std::uint32_t>> launchers_;  // By kernel.
  std::vector<Place> places_;
};

}  // namespace

bool IsOnnxRuntimeProfile(std::string_view first_bytes) {
  return trace_events::LooksLikeTrace(first_bytes) && Contains(first_bytes, "\"cat\"") &&
         (Contains(first_bytes, "_kernel_time\"") ||
          Contains(first_bytes, "\"session_initialization\"") ||
          Contains(first_bytes, "\"model_loading_"));
}

std::string_view AdviseOnOtherOutput(std::string_view first_bytes) {
  return Contains(first_bytes, "Average inference time cost")
             ? "it is a log of onnxruntime_perf_test, which has no layers: add -p NAME, and give "
               "the JSON file that it writes"
             : "";
}

Result<Profile> ReadOnnxRuntimeProfile(ByteStream& input) {
  std::optional<ByteStream> ungrouped = WithoutDigitGroups(input);
  return ProfileReader().Read(ungrouped ? *ungrouped : input);
}

}  // namespace opline::onnxruntime
