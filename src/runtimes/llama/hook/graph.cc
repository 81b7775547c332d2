// Times the nodes of a graph. The scheduler cuts it into splits, one for each stretch on a backend.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <set>

#include "kit/hook/lock.h"
#include "kit/hook/pools/job.h"
#include "kit/hook/redirect.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/llama/hook/attach.h"
#include "runtimes/llama/hook/footprint.h"
#include "runtimes/llama/hook/run.h"
#include "runtimes/llama/hook/team.h"
#include "runtimes/llama/hook/whisper_runs.h"

namespace opline::llama {
namespace {

using Node = Plan::Node;
using Compute = hook::Next<int(Handle, Handle)>;

constexpr const char* kNodesAreHidden = "this build of ggml does not show where a node begins";

struct ProgramsCallback {
  Callback* function = nullptr;
  void* user = nullptr;
};

constinit std::atomic<const char*> g_why_callback = nullptr;
constinit std::atomic<bool> g_has_cpu_hook = false;

struct CallbacksByScheduler : std::map<Handle, ProgramsCallback> {};
struct InternedTexts : std::set<std::string, std::less<>> {};

// The same text always has the same address.
const char* Interned(const char* text) {
  const hook::Shared<InternedTexts> texts;
  auto found = texts->find(std::string_view(text));
  if (found == texts->end()) found = texts->emplace(text).first;
  return found->c_str();
}

const char* WhyCallback() {
  static const bool kIsAsked = std::getenv("OPLINE_GGML_CALLBACK") != nullptr;
  if (const char* why = ControlOfThisThread().why_callback) return why;
  if (kIsAsked) return "OPLINE_GGML_CALLBACK is set";
  if (!ReadsTensors()) return "this ggml lays out its tensors in an unknown way";
  if (!g_has_cpu_hook) return kNodesAreHidden;
  return g_why_callback;
}

class GraphRun;
constinit thread_local GraphRun* g_graph = nullptr;

// Lives, on the calling thread, while one graph is computed.
class GraphRun {
 public:
  GraphRun(Run& run, Handle graph)
      : run_(run),
        model_(run.model),
        api_(*HookedApi()),
        plan_(model_.PlanOf(graph, run.name_graph)),
        rest_(plan_->nodes) {
    g_graph = this;
  }
  GraphRun(const GraphRun&) = delete;
  ~GraphRun() {
    EndStep();
    if (!run_.failed && ReadsTensors() && model_.sizes.IsNew(SizeOfPlan(*plan_)))
      DescribeFootprint(api_, *plan_, model_.id());
    g_graph = nullptr;
  }

  // The scheduler then computes and awaits one node at a time.
  int ComputeWithCallback(const Compute& next, Handle scheduler, Handle graph, const char* why) {
    model_.NoteTimer(why);
    programs_ = (*hook::Shared<CallbacksByScheduler>())[scheduler];
    uses_callback_ = true;
    api_.backend_sched_set_eval_callback(scheduler, OnCallback, this);
    const int status = next(scheduler, graph);
    api_.backend_sched_set_eval_callback(scheduler, programs_.function, programs_.user);
    return status;
  }

  int ComputeSplit(const Compute& next, Handle backend, Handle split) {
    const char* name = Interned(api_.backend_name(backend));
    const std::span<const Tensor* const> tensors = api_.Nodes(split);
    const std::span<Node> nodes = Take(tensors);
    if (nodes.empty()) return next(backend, split);
    const bool is_cpu = name == std::string_view("CPU");
    if (uses_callback_) {
      const hook::Job::Ignore ignored(is_cpu);
      if (is_cpu && nodes.back().has_cost_by_values) PlaceByValues(nodes.back(), name);
      BeginStep(nodes.back(), name);
      return next(backend, split);
    }
    model_.NoteTimer(nullptr);
    if (is_cpu) return ComputeOnCpu(next, backend, split, nodes, name);
    if (name == std::string_view("BLAS") && api_.graph_view != nullptr)
      return ComputeOneByOne(next, backend, split, nodes, name);
    run_.has_queued_work = true;
    Node& first = nodes.front();
    if (first.variant == nullptr || first.variant->backend != name)
      model_.Place(first, name, nodes);
    opline_step_begin(first.step);
    const int status = next(backend, split);
    opline_step_end(first.step);
    return status;
  }

  // The calling thread is one of the workers, and a barrier follows each node.
  void OnNode(const Tensor* tensor) {
    const auto node = std::find_if(on_cpu_.begin(), on_cpu_.end(),
                                   [&](const Node& one) { return one.tensor == tensor; });
    if (node == on_cpu_.end()) return;
    node->began = true;
    if (node->has_cost_by_values) PlaceByValues(*node, cpu_);
    open_ != nullptr ? opline_step_next(node->step) : opline_step_begin(node->step);
    open_ = &*node;
    on_cpu_ = {node + 1, on_cpu_.end()};
  }

 private:
  static bool OnCallback(const Tensor* tensor, bool is_asking, void* user) {
    auto& self = *static_cast<GraphRun*>(user);
    const auto [function, its_user] = self.programs_;
    if (is_asking) {
      self.program_wants_ = function != nullptr && function(tensor, true, its_user);
      return self.program_wants_ || (!self.rest_.empty() && self.rest_.front().tensor == tensor);
    }
    self.EndStep();
    return !self.program_wants_ || function(tensor, false, its_user);
  }

  // Those of the plan's nodes that come next, and are among these.
  std::span<Node> Take(std::span<const Tensor* const> tensors) {
    std::size_t count = 0;
    for (const Tensor* tensor : tensors) {
      if (count < rest_.size() && rest_[count].tensor == tensor) ++count;
    }
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  void Prepare(Node& node, const char* backend) {
    if (node.variant == nullptr || node.variant->backend != backend) model_.Place(node, backend);
  }

  // Just as the node begins on the CPU, when its inputs are there to be read.
  void PlaceByValues(Node& node, const char* backend) {
    model_.PlaceTouching(node, backend, touched_.Count(node.partial, *node.tensor));
  }

  void BeginStep(Node& node, const char* backend) {
    EndStep();
    Prepare(node, backend);
    opline_step_begin((open_ = &node)->step);
  }

  void EndStep() {
    if (open_ != nullptr) opline_step_end(std::exchange(open_, nullptr)->step);
  }

  // A node that was computed but never began was done within the step before it. Where that is so
  // of most, it is our hook that was passed by.
  void AccountForUnseen(std::span<Node> nodes) {
    const auto began =
        std::count_if(nodes.begin(), nodes.end(), [](const Node& node) { return node.began; });
    if (4 * began <= std::ssize(nodes)) {
      g_why_callback = kNodesAreHidden;
      run_.failed = true;
      return;
    }
    const Node* last = nullptr;
    for (Node& node : nodes) {
      if (node.began) last = &node;
      if (!node.began && last != nullptr && !std::exchange(node.is_fused, true))
        model_.Fuse(*last, node);
    }
  }

  int ComputeOnCpu(const Compute& next, Handle backend, Handle split, std::span<Node> nodes,
                   const char* name) {
    for (Node& node : nodes) {
      if (!node.has_cost_by_values) Prepare(node, name);
      node.began = false;
    }
    const hook::Job::Ignore ignored(true);
    const TeamWork team;
    on_cpu_ = nodes;
    cpu_ = name;
    const int status = next(backend, split);
    on_cpu_ = {};
    EndStep();
    if (status == 0) AccountForUnseen(nodes);
    return status;
  }

  // BLAS does the same with each node whatever stands beside it.
  int ComputeOneByOne(const Compute& next, Handle backend, Handle split, std::span<Node> nodes,
                      const char* name) {
    const std::span<const Tensor* const> tensors = api_.Nodes(split);
    int status = 0;
    for (int i = 0; i < std::ssize(tensors) && status == 0; ++i) {
      GraphView one = api_.graph_view(split, i, i + 1);
      if (!nodes.empty() && nodes.front().tensor == tensors[i])
        BeginStep(std::exchange(nodes, nodes.subspan(1)).front(), name);
      status = next(backend, &one);
      EndStep();
    }
    return status;
  }

  Run& run_;
  Model& model_;
  const Api& api_;
  std::shared_ptr<Plan> plan_;
  std::span<Node> rest_;    // Of the plan.
  std::span<Node> on_cpu_;  // What is left of the current split.
  const char* cpu_ = "";    // The name of that split's backend.
  TouchCounter touched_;
  Node* open_ = nullptr;
  bool uses_callback_ = false;
  ProgramsCallback programs_;
  bool program_wants_ = false;
};

// Outside llama.cpp and whisper.cpp, each graph is a run.
int WithGraph(const Compute& next, Handle owner, Handle graph, const auto& compute) {
  std::optional<Run> own;
  // A recording may begin in the middle of a batch.
  if (Run::ShouldRecord() && !hook::KnownCall::IsOpen()) {
    if (ExpectsBatches())
      hook::WarnOfStrayStep(
          "graphs were computed outside llama_decode, llama_encode and llama_process, so each is a "
          "run of the model 'ggml', without a phase or tokens");
    own.emplace(*FindModel(owner, "ggml"), 0, 0);
  }
  if (Run::Current() == nullptr) return next(owner, graph);
  GraphRun running(*Run::Current(), graph);
  return compute(running);
}

int ComputeGraph(Compute next, Handle scheduler, Handle graph) {
  if (g_graph != nullptr) return next(scheduler, graph);
  return WithGraph(next, scheduler, graph, [&](GraphRun& running) {
    const char* why = WhyCallback();
    return why != nullptr ? running.ComputeWithCallback(next, scheduler, graph, why)
                          : next(scheduler, graph);
  });
}

int ComputeSplit(Compute next, Handle backend, Handle split) {
  if (g_graph != nullptr) return g_graph->ComputeSplit(next, backend, split);
  return WithGraph(next, backend, split,
                   [&](GraphRun& running) { return running.ComputeSplit(next, backend, split); });
}

void SetCallback(hook::Next<void(Handle, Callback*, void*)> next, Handle scheduler,
                 Callback* function, void* user) {
  (*hook::Shared<CallbacksByScheduler>())[scheduler] = {function, user};
  next(scheduler, function, user);
}

// The next scheduler or backend may get this address.
void FreeOwner(hook::Next<void(Handle)> next, Handle owner) {
  hook::Shared<CallbacksByScheduler>()->erase(owner);
  ForgetModel(owner);
  next(owner);
}

void Synchronize(hook::Next<void(Handle)> next, Handle backend) {
  static const opline_id kName = opline_name("ggml_backend_synchronize");
  const bool waits = Run::Current() != nullptr && Run::Current()->has_queued_work;
  if (waits) opline_wait_begin(kName);
  next(backend);
  if (waits) opline_wait_end(kName);
}

void BeginNode(const Worker* worker, const Tensor* node) {
  if (GraphRun* graph = g_graph) graph->OnNode(node);
  JoinTeam(*worker);
}

// Every node that is not fused is first offered to the backend's special kinds of buffer.
bool OfferNode(hook::Next<bool(const Worker*, const Tensor*)> next, const Worker* worker,
               const Tensor* node) {
  BeginNode(worker, node);
  return next(worker, node);
}

hook::Word ComputeFused(hook::Next<hook::Word(const Worker*, const Tensor*, hook::Word, hook::Word,
                                              hook::Word, hook::Word)>
                            next,
                        const Worker* worker, const Tensor* first, hook::Word a, hook::Word b,
                        hook::Word c, hook::Word d) {
  BeginNode(worker, first);
  return next(worker, first, a, b, c, d);
}

void Barrier(hook::Next<void(Handle)> next, Handle pool) {
  EnterBarrier(pool);
  next(pool);
  LeaveBarrier();
}

void AttachScheduler(const hook::Library& library) {
  const std::optional<Api> api = Api::From(library);
  if (!api || HookedApi() != nullptr) {
    return opline_warn(
        0, api ? "a second copy of ggml is not recorded" : "this ggml is too old to be recorded");
  }
  SetHookedApi(*api);
  hook::KeepLoaded(reinterpret_cast<const void*>(api->init));
  hook::Redirects redirects(library);
  redirects.Add<ComputeGraph>("ggml_backend_sched_graph_compute_async");
  redirects.Add<ComputeSplit>("ggml_backend_graph_compute_async");
  redirects.Add<SetCallback>("ggml_backend_sched_set_eval_callback");
  redirects.Add<FreeOwner>("ggml_backend_sched_free");
  redirects.Add<FreeOwner>("ggml_backend_free");
  redirects.Add<Synchronize>("ggml_backend_synchronize");
  WatchWhisperGraphs(redirects);
}

}  // namespace

void AttachGgml(const hook::Library& library) {
  if (hook::OffersUnhooked(library, "ggml_backend_sched_graph_compute_async"))
    AttachScheduler(library);
  if (!hook::OffersUnhooked(library, "ggml_cpu_extra_compute_forward") ||
      !hook::OffersUnhooked(library, "ggml_barrier"))
    return;
  // It may load each variant of the CPU backend in turn, to choose the best.
  constexpr std::size_t kVariants = 24;
  g_has_cpu_hook = true;
  hook::Redirects redirects(library);
  redirects.Add<OfferNode, kVariants>("ggml_cpu_extra_compute_forward");
  redirects.Add<ComputeFused, kVariants>("ggml_compute_forward_rms_norm_mul_fused");
  redirects.Add<Barrier, kVariants>("ggml_barrier");
}

}  // namespace opline::llama
