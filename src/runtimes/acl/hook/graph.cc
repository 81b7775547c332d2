#include "runtimes/acl/hook/graph.h"

#include <memory>
#include <unordered_map>

#include "kit/hook/classes.h"
#include "kit/hook/environment.h"
#include "kit/hook/redirect.h"
#include "kit/hook/run.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/acl/hook/fusions.h"
#include "runtimes/acl/hook/scheduler.h"

namespace opline::acl {
namespace {

constexpr const char* kExecuteGraph =
    "_ZN11arm_compute5graph12GraphManager13execute_graphERNS0_5GraphE";
constexpr const char* kFinalize =
    "_ZN11arm_compute5graph12GraphManager14finalize_graphERNS0_5GraphERNS0_12GraphContextE*";
constexpr const char* kAllTasks =
    "_ZN11arm_compute5graph6detail14call_all_tasksERNS0_17ExecutionWorkloadE";
constexpr const char* kReadOutputs =
    "_ZN11arm_compute5graph6detail30call_all_output_node_accessorsERNS0_17ExecutionWorkloadE";
constexpr const char* kRunTask = "_ZN11arm_compute5graph13ExecutionTaskclEv";

struct GraphLibrary {
  const Core& core;
  NodeReader reader;
  std::string problem{};
};

// An ExecutionTask.
struct Task {
  const void* function;
  const void* node;
};

// Like its graph, it serves one thread at a time.
class GraphModel {
 public:
  // Before the library has optimized the graph.
  GraphModel(const GraphLibrary& library, const void* graph, const void* context)
      : library_(library),
        graph_(graph),
        context_(context),
        model_(opline_add_model(NameOf(library, graph).c_str(), "Arm Compute Library",
                                library.core.Version().c_str())) {
    if (!library.problem.empty()) GiveUp(library.problem);
    written_ = ReadNodes();
    for (const GraphNode& node : written_) AddLayer(node);
  }
  GraphModel(const GraphModel&) = delete;
  ~GraphModel() { opline_remove_model(model_); }

  opline_id model() const { return model_; }
  const void* context() const { return context_; }

  struct Known {
    GraphNode node;
    std::vector<opline_id> layers{};
    opline_id step = 0;
  };
  // Null if the task is not as we know it.
  const Known* Find(const Task& task) {
    if (!written_.empty()) ReadFinalNodes();
    const auto found = final_.find(task.node);
    if (found == final_.end()) return GiveUp("in its tasks"), nullptr;
    if (found->second.step == 0) AddStep(task, found->second);
    return &found->second;
  }

 private:
  static std::string NameOf(const GraphLibrary& library, const void* graph) {
    const std::string name = library.problem.empty() ? library.reader.NameOf(graph) : "";
    return name.empty() ? "graph" : name;
  }

  void GiveUp(std::string_view problem) {
    if (!std::exchange(has_given_up_, true))
      library_.core.Warn(model_, problem, "its kernels are not shown under their nodes");
  }

  std::vector<GraphNode> ReadNodes() {
    if (has_given_up_) return {};
    std::string doubt;
    std::optional<std::vector<GraphNode>> nodes = library_.reader.NodesOf(graph_, doubt);
    if (!nodes) GiveUp("in its nodes");
    if (!doubt.empty()) library_.core.Warn(model_, doubt, "those are left out");
    return std::move(nodes).value_or(std::vector<GraphNode>());
  }

  void AddLayer(const GraphNode& node) {
    std::vector<opline_attribute> attributes;
    attributes.reserve(node.data.size());
    for (const auto& [key, value] : node.data) attributes.push_back({key.c_str(), value.c_str()});
    const auto inputs = hook::ViewsOf(node.inputs), outputs = hook::ViewsOf(node.outputs);
    const opline_layer_info info{.size = sizeof(info),
                                 .name = node.name.c_str(),
                                 .type = node.type.c_str(),
                                 .index = static_cast<std::uint32_t>(layers_.size()),
                                 .attributes = attributes.data(),
                                 .attribute_count = attributes.size(),
                                 .inputs = inputs.data(),
                                 .input_count = inputs.size(),
                                 .outputs = outputs.data(),
                                 .output_count = outputs.size(),
                                 .weight_inputs = hook::WeightsAmong(node.inputs)};
    layers_[node.id] = opline_add_layer(model_, &info);
  }

  void ReadFinalNodes() {
    const std::vector<GraphNode> nodes = ReadNodes();
    auto origins = FindOrigins(std::exchange(written_, {}), nodes);
    for (const GraphNode& node : nodes) {
      Known& known = final_[node.address] = {node};
      for (const std::uint32_t id : origins[node.id]) known.layers.push_back(layers_[id]);
    }
  }

  void AddStep(const Task& task, Known& known) const {
    const bool is_on_opencl = library_.reader.IsOnOpenCl(task.node);
    const std::string function(
        task.function != nullptr ? hook::Unqualified(hook::ClassOf(task.function)) : "");
    const opline_step_info info{.size = sizeof(info),
                                .name = known.node.name.c_str(),
                                .type = function.c_str(),
                                .backend = is_on_opencl ? "OpenCL" : "CPU",
                                .layers = known.layers.data(),
                                .layer_count = known.layers.size(),
                                .flags = is_on_opencl && !hook::IsEnabled("opencl")
                                             ? std::uint32_t{OPLINE_STEP_LAUNCH_ONLY}
                                             : 0};
    known.step = opline_add_step(model_, &info);
  }

  const GraphLibrary& library_;
  const void* graph_;
  const void* context_;
  opline_id model_;
  bool has_given_up_ = false;
  std::vector<GraphNode> written_;  // Until the final ones have been read.
  std::map<std::uint32_t, opline_id> layers_;
  std::unordered_map<const void*, Known> final_;
};

struct Graphs : std::unordered_map<const void*, std::shared_ptr<GraphModel>> {};

// The graph that this thread is finalizing or executing.
struct Working {
  GraphModel* graph;
  std::optional<hook::Run> run{};
};
constinit thread_local Working* g_working = nullptr;

void Finalize(hook::Next<void(hook::Word, hook::Word, hook::Word, hook::Word, hook::Word)> next,
              hook::Word manager, hook::Word graph, hook::Word context, hook::Word passes,
              hook::Word target) {
  auto model = std::make_shared<GraphModel>(*next.helper<GraphLibrary>(), graph, context);
  Working working{model.get()};
  const hook::Assigned current(g_working, &working);
  next(manager, graph, context, passes, target);
  // An earlier graph of that address is then destroyed outside the lock.
  std::swap((*hook::Shared<Graphs>())[graph], model);
}

// A graph's own destructor is inline, but a graph cannot run without its context.
void DestroyContext(hook::Next<void(hook::Word)> next, hook::Word context) {
  std::vector<std::shared_ptr<GraphModel>> gone;
  std::erase_if(*hook::Shared<Graphs>(), [&](const auto& entry) {
    if (entry.second->context() == context) gone.push_back(entry.second);
    return entry.second->context() == context;
  });
  next(context);
}

void ExecuteGraph(hook::Next<void(hook::Word, hook::Word)> next, hook::Word manager,
                  hook::Word graph) {
  std::shared_ptr<GraphModel> model;
  if (const hook::Shared<Graphs> graphs; graphs->contains(graph)) model = graphs->at(graph);
  Working working{model.get()};
  const hook::Assigned current(g_working, model ? &working : nullptr);
  next(manager, graph);
}

// The graph runs again for as long as its accessors say so. A run leaves out the reading of inputs,
// and ends with that of outputs, which waits for a device.
void RunAllTasks(hook::Next<void(hook::Word)> next, hook::Word workload) {
  if (g_working != nullptr) g_working->run.emplace(g_working->graph->model());
  next(workload);
}

bool ReadOutputs(hook::Next<bool(hook::Word)> next, hook::Word workload) {
  const bool goes_on = next(workload);
  if (g_working != nullptr && g_working->run) {
    g_working->run->succeeded = true;
    g_working->run.reset();
  }
  return goes_on;
}

const GraphModel::Known* NodeOf(const Task& task) {
  return g_working != nullptr ? g_working->graph->Find(task) : nullptr;
}

void RunTask(hook::Next<void(const Task*)> next, const Task* task) {
  if (g_working == nullptr)
    hook::WarnOfStrayStep(
        "Compute Library ran nodes outside the graphs that opline knows, and they are not "
        "recorded");
  hook::StepChain step;
  if (const GraphModel::Known* known = NodeOf(*task)) step.Begin(known->step);
  next(task);
}

void PrepareTask(hook::Next<void(const Task*)> next, const Task* task) {
  const GraphModel::Known* known = NodeOf(*task);
  const hook::Assigned named(g_node_in_preparation, known != nullptr ? &known->node.name : nullptr);
  next(task);
}

}  // namespace

bool HasUnhookedGraphs(const hook::Library& library) {
  return hook::OffersUnhooked(library, kExecuteGraph);
}

void AttachGraphs(const hook::Library& library, const Core& core) {
  hook::Symbols symbols(library);
  // The wrappers keep it for as long as the process lives.
  auto* known = new GraphLibrary{core, NodeReader(library, core, symbols)};
  symbols.NeedRedirectable(kRunTask);
  hook::Symbols of_runs(library);
  for (const char* name : {kAllTasks, kReadOutputs}) of_runs.NeedRedirectable(name);
  known->problem = of_runs.problem().empty() ? symbols.problem() : of_runs.problem();
  hook::Redirects redirects(library);
  redirects.Add<Finalize>(kFinalize, known);
  redirects.Add<ExecuteGraph>(kExecuteGraph);
  redirects.Add<DestroyContext>("_ZN11arm_compute5graph12GraphContextD1Ev");
  if (!of_runs.problem().empty()) return;
  redirects.Add<RunAllTasks>(kAllTasks);
  redirects.Add<ReadOutputs>(kReadOutputs);
  redirects.Add<RunTask>(kRunTask);
  redirects.Add<PrepareTask>("_ZN11arm_compute5graph13ExecutionTask7prepareEv");
}

}  // namespace opline::acl
