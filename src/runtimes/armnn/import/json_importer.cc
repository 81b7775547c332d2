#include <algorithm>
#include <map>

#include "base/strings.h"
#include "kit/import/log_text.h"
#include "kit/import/work_size.h"
#include "profile/timeline_builder.h"
#include "runtimes/armnn/abi/layers.h"
#include "runtimes/armnn/import/importer.h"
#include "runtimes/armnn/import/json_details.h"
#include "runtimes/armnn/import/json_events.h"
#include "runtimes/armnn/import/layer_table.h"

namespace opline::armnn {
namespace {

// Events such as "Execute" and "PrepareInputs" are the runtime's own time.
void FindWorkloads(const JsonEvent& event, std::vector<const JsonEvent*>& found) {
  for (const JsonEvent& child : event.children) {
    const bool is_workload =
        Contains(child.name, "_Execute") || !child.guid.empty() || !child.kernels.empty();
    is_workload ? found.push_back(&child) : FindWorkloads(child, found);
  }
}

void FindKernels(const JsonEvent& event, std::vector<const JsonKernel*>& found) {
  for (const JsonKernel& kernel : event.kernels) found.push_back(&kernel);
  for (const JsonEvent& child : event.children) FindKernels(child, found);
}

// From "RefPooling2dWorkload_Execute". Returns the layer's name, which later versions put first.
std::string ReadWorkloadName(std::string_view name, Step& step) {
  name = name.substr(0, name.rfind("_Execute"));
  const std::size_t mark = name.rfind('_');
  std::string_view type = name.substr(mark + 1);
  RemoveSuffix(type, "Workload");
  step.backend = TakeBackend(type);
  step.type = type;
  step.launch_only = OnlyLaunches(step.backend);
  return std::string(name.substr(0, mark == std::string_view::npos ? 0 : mark));
}

// Details are given only for convolutions and matmuls. Their further inputs are weights.
void AddTensors(const WorkloadTensors& tensors, Step& step, Graph& graph) {
  step.inputs = tensors.inputs;
  step.outputs = tensors.outputs;
  TensorId result = kNoTensor;
  for (const NodeId id : step.layers) {
    Node& layer = graph.nodes[id];
    if (!link::IsProduct(layer.type) || !layer.outputs.empty()) continue;
    for (const TensorType& type : tensors.inputs)
      layer.inputs.push_back(
          graph.tensors.Add({.type = type, .is_initializer = !layer.inputs.empty()}));
    for (const TensorType& type : tensors.outputs)
      layer.outputs.push_back(graph.tensors.Add({.type = type, .producer = id}));
    result = layer.Output(0);
  }
  for (const NodeId id : step.layers) {
    Node& layer = graph.nodes[id];
    if (result == kNoTensor || !link::IsActivation(layer.type) || !layer.outputs.empty()) continue;
    const TensorType type = graph.tensors[result].type;
    layer.inputs = {result};
    layer.outputs = {graph.tensors.Add({.type = type, .producer = id})};
  }
}

class NetworkImporter {
 public:
  NetworkImporter(Profile& profile, TimelineBuilder& timeline)
      : profile_(profile),
        lane_(timeline.AddLane(static_cast<std::uint32_t>(profile.models.size()))) {}

  void Import(const JsonEvent& inferences, const std::map<std::string, WorkloadTensors>& details) {
    model_ =
        profile_.models.Add({.runtime = "ArmNN", .properties = {{"timer", "built-in profiler"}}});
    LayerTable layers(profile_.models[model_].graph);
    std::vector<const JsonEvent*> events;
    FindWorkloads(inferences, events);
    std::size_t runs = inferences.durations.size();
    for (const JsonEvent* event : events) {
      const auto found = details.find(event->guid);
      AddStep(*event, found != details.end() ? found->second : WorkloadTensors(), layers);
      runs = std::min(runs, event->durations.size());
    }
    layers.Finish();
    if (runs < inferences.durations.size())
      profile_.NoteLoss(Count(inferences.durations.size() - runs, "run") +
                        " left out, as some steps have no time for them");
    profile_.is_laid_out = profile_.is_laid_out || inferences.starts.size() < runs;
    for (std::size_t run = 0; run < runs; ++run) AddRun(inferences, run);
  }

 private:
  struct Kernel {
    const JsonKernel* timer;
    NameId name;
    WorkSize size;
  };
  struct Workload {
    const JsonEvent* event;
    StepId step;
    std::vector<Kernel> kernels{};
    const JsonEvent* wait = nullptr;
    StepId wait_step{};
  };

  NameId Intern(std::string_view text) {
    const auto [entry, is_new] = names_.try_emplace(std::string(text));
    if (is_new) entry->second = profile_.names.Add(entry->first);
    return entry->second;
  }

  void AddStep(const JsonEvent& event, const WorkloadTensors& tensors, LayerTable& layers) {
    Step step{.model = model_, .name = event.key};
    const std::string layer_name = ReadWorkloadName(event.name, step);
    if (IsAddedLayer(step.type, layer_name)) {
      step.kind = StepKind::kInserted;
      step.names_its_row = step.type != "Constant";
    } else if (!layer_name.empty()) {
      step.kind = StepKind::kLayer;
      step.layers = layers.Add(layer_name, step.type);
    }
    AddTensors(tensors, step, profile_.models[model_].graph);
    const bool blocks = gpu_is_busy_ && event.name.starts_with("CopyMemGeneric");
    gpu_is_busy_ = step.launch_only || (gpu_is_busy_ && !blocks);
    Workload& workload =
        workloads_.emplace_back(Workload{&event, profile_.steps.Add(std::move(step))});
    std::vector<const JsonKernel*> timers;
    FindKernels(event, timers);
    for (const JsonKernel* timer : timers) {
      std::string_view name = timer->name;
      const WorkSize size = TakeWorkSize(name);
      workload.kernels.push_back({timer, Intern(name), size});
    }
    if (blocks) InferWait(workload);
  }

  // A copy from the GPU waits for all that was queued before it.
  void InferWait(Workload& copy) {
    const std::vector<JsonEvent>& children = copy.event->children;
    const auto mapping = std::find_if(children.begin(), children.end(), [](const JsonEvent& child) {
      return child.name == "Synchronize buffers";
    });
    copy.wait = mapping != children.end() ? &*mapping : copy.event;
    copy.wait_step = profile_.steps.Add({.model = model_,
                                         .name = copy.wait->name,
                                         .waits = true,
                                         .stand_in = true,
                                         .parent = copy.step});
    std::vector<std::string>& warnings = profile_.models[model_].warnings;
    if (warnings.empty())
      warnings.emplace_back(
          "this format does not mark waiting: the time that a copy after GPU work spends "
          "synchronizing is taken to be that");
  }

  // Rounding can make an event start just before the last one ended.
  Nanos BeginOf(const JsonEvent& event, std::size_t run) const {
    return run < event.starts.size() ? std::max(event.starts[run], now_) : now_;
  }

  void AddRun(const JsonEvent& inferences, std::size_t i) {
    const Nanos begin = now_ = BeginOf(inferences, i);
    const RunId run = lane_.BeginRun(begin, model_, kNoName, Run::Mark::kNone);
    for (const Workload& workload : workloads_) {
      now_ = BeginOf(*workload.event, i);
      const Nanos end = now_ + workload.event->durations[i];
      lane_.BeginStep(now_, workload.step);
      AddKernels(workload, i, run);
      if (workload.wait != nullptr && i < workload.wait->durations.size()) {
        now_ = std::min(BeginOf(*workload.wait, i), end);
        lane_.BeginStep(now_, workload.wait_step);
        lane_.EndStep(std::min(now_ + workload.wait->durations[i], end), workload.wait_step);
      }
      lane_.EndStep(now_ = end, workload.step);
    }
    lane_.EndRun(now_ = std::max(now_, begin + inferences.durations[i]), model_);
  }

  void AddKernels(const Workload& workload, std::size_t i, RunId run) {
    Nanos begin = now_;
    for (const auto& [timer, name, size] : workload.kernels) {
      // A zero pads a kernel that did not run, or comes from a driver that gave no time.
      const Nanos duration = i < timer->durations.size() ? timer->durations[i] : Nanos(0);
      if (duration == Nanos(0)) continue;
      const Place place{workload.step, run};
      if (timer->on_opencl) {
        profile_.held.kernels.push_back({.name = name,
                                         .device = Intern("GpuAcc"),
                                         .place = place,
                                         .duration = duration,
                                         .size = size});
      } else {
        profile_.held.jobs.push_back({.name = name,
                                      .place = place,
                                      .caller = 0,
                                      .begin = std::exchange(begin, begin + duration),
                                      .duration = duration});
      }
    }
  }

  Profile& profile_;
  TimelineBuilder::Lane& lane_;
  ModelId model_{};
  std::vector<Workload> workloads_;
  std::map<std::string, NameId> names_;
  bool gpu_is_busy_ = false;
  Nanos now_{};
};

}  // namespace

Result<Profile> ReadArmNnJson(ByteStream& input) {
  static const RE2 line_start(R"(ArmNN"\s*:)", RE2::Latin1);
  ByteStream log = CleanLog(input, line_start);
  OPLINE_LET(text, json::ReadWhole(log));
  Profile profile;
  TimelineBuilder timeline(profile);
  // A log has one for each network.
  for (std::size_t next = 0;
       (next = json::FindKey(text, "ArmNN", '{', next)) != std::string_view::npos;) {
    rapidjson::Document root;
    OPLINE_LET(end, json::Parse(text, text.find('{', next), root));
    next = end;
    const std::map<std::string, WorkloadTensors> details = ReadDetails(root);
    for (const auto& member : std::as_const(root).GetObject()) {
      if (!json::Text(member.name).starts_with("inference_measurements") ||
          !member.value.IsObject())
        continue;
      OPLINE_LET(inferences, ReadEventTree(json::Text(member.name), member.value));
      if (!inferences.durations.empty())
        NetworkImporter(profile, timeline).Import(inferences, details);
    }
  }
  if (profile.runs.empty())
    return Error{"it holds no inference",
                 "enable the network's profiler before running it, and print it afterwards"};
  timeline.Finish();
  return profile;
}

}  // namespace opline::armnn
