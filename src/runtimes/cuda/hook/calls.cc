#include "runtimes/cuda/hook/calls.h"

#include <array>
#include <atomic>
#include <utility>

#include "base/strings.h"
#include "base/units.h"
#include "kit/hook/lock.h"
#include "runtimes/cuda/hook/cupti.h"
#include "runtimes/cuda/hook/graphs.h"

namespace opline::cuda {
namespace {

struct Function {
  enum class Role : std::uint8_t { kNone, kKernel, kTransfer, kReplay, kInstantiate };

  Role role = Role::kNone;
  opline_id wait = 0;  // Its name, if it may block.
};

// By the ids of their callbacks, which each version of CUPTI has more of.
std::array<Function, 2048> g_functions{};

// A record comes long after its call. Any thread may write a slot, and CUPTI's reads it.
struct Slot {
  std::atomic<std::uint64_t> correlation_and_token;
  std::atomic<std::int64_t> time_ns;
};
std::array<Slot, 1 << 17> g_slots{};

// Of the driver's call that the thread is in.
struct OpenCall {
  opline_token token;
  bool was_captured;
  opline_id replayed_model;  // If the call is a run of it.
  opline_id cloned_model;
};
constinit thread_local OpenCall g_call{};
constinit thread_local bool g_has_had_runs = false, g_is_waiting = false;

Function Classify(std::string_view name) {
  using enum Function::Role;
  name = name.substr(0, name.find('_'));  // "cuMemcpyDtoH_v2_ptds"
  const auto waiting = [&] { return opline_name(std::string(name).c_str()); };
  if (name.starts_with("cuLaunch") && !Contains(name, "HostFunc")) return {kKernel};
  if (name == "cuGraphLaunch") return {kReplay};
  if (name.starts_with("cuGraphInstantiate")) return {kInstantiate};
  if (name.starts_with("cuMemset")) return {kTransfer};
  // Unless the memory is pinned, an asynchronous copy to the host blocks too.
  if (name.starts_with("cuMemcpy"))
    return {kTransfer, Contains(name, "toH") || !name.ends_with("Async") ? waiting() : 0};
  return {kNone, name.ends_with("Synchronize") ? waiting() : 0};
}

// The first parameter of the functions that make or launch an executable graph.
template <typename T>
T FirstParameter(const CallData& call) {
  return *static_cast<const T*>(call.parameters);
}

// Outside any run, a replay is a run of the model that it was captured from.
void BeginReplay(const CallData& call) {
  static const opline_id kPhase = opline_name("graph replay");
  if (opline_current_model() != 0) return;
  g_call.replayed_model = ModelOfExecutable(FirstParameter<void*>(call));
  if (g_call.replayed_model != 0) opline_run_begin(g_call.replayed_model, kPhase, 0);
}

void Enter(const Function& function, const CallData& call) {
  using enum Function::Role;
  if (function.role != kNone) g_call = {};
  if (function.role == kReplay) BeginReplay(call);
  if (function.role != kNone && function.role != kInstantiate) {
    // A transfer of nothing, or within the host, has no record to be missed.
    g_call.token = function.role == kTransfer ? opline_current() : opline_expect_launch();
    Slot& slot = g_slots[call.correlation % g_slots.size()];
    slot.time_ns.store(MonotonicNow().count(), std::memory_order_relaxed);
    slot.correlation_and_token.store(std::uint64_t{call.correlation} << 32 | g_call.token,
                                     std::memory_order_release);
  }
  // Between two runs it only waits for the first, whose latency has that already.
  const bool is_in_run = opline_current_model() != 0;
  g_has_had_runs = g_has_had_runs || is_in_run;
  g_is_waiting = function.wait != 0 && (is_in_run || !g_has_had_runs);
  if (g_is_waiting) opline_wait_begin(function.wait);
}

void Exit(const Function& function, const CallData& call) {
  if (std::exchange(g_is_waiting, false)) opline_wait_end(function.wait);
  if (function.role == Function::Role::kNone) return;
  const OpenCall open = std::exchange(g_call, {});
  const bool has_failed = *call.result != kSuccess;
  if (function.role == Function::Role::kInstantiate && !has_failed)
    SetModelOfExecutable(*FirstParameter<void**>(call), open.cloned_model);
  if (open.token != 0 && (has_failed || open.was_captured)) {
    const opline_launch none{.size = sizeof(none),
                             .token = open.token,
                             .flags = has_failed ? 0 : std::uint32_t{OPLINE_LAUNCH_CAPTURED}};
    opline_report_launch(&none);
  }
  if (open.replayed_model != 0)
    (has_failed ? opline_run_fail : opline_run_end)(open.replayed_model);
}

std::optional<std::uint64_t> IdOf(void* node) {
  std::uint64_t id = 0;
  return g_cupti.cuptiGetGraphNodeId(node, &id) == kSuccess ? std::optional(id) : std::nullopt;
}

void OnGraph(std::uint32_t id, const GraphData& data) {
  if (id == kGraphDestroyed) {
    if (std::uint32_t graph = 0; g_cupti.cuptiGetGraphId(data.graph, &graph) == kSuccess)
      RetireGraph(graph);
    return;
  }
  Capture capture;
  if (id == kNodeCloned) {
    capture = CaptureOf(IdOf(data.original_node).value_or(0));
    if (g_call.cloned_model == 0) g_call.cloned_model = capture.model;
  } else {
    capture = {g_call.token, opline_current_model()};
    g_call.was_captured = true;
  }
  if (const auto node = capture.token != 0 ? IdOf(data.node) : std::nullopt)
    SetCapture(*node, capture);
}

}  // namespace

int WatchCalls(void* subscriber) {
  for (std::uint32_t id = 1; id < g_functions.size(); ++id) {
    const char* name = nullptr;
    if (g_cupti.cuptiGetCallbackName(kDriverCalls, id, &name) != kSuccess || name == nullptr)
      continue;
    const Function& function = g_functions[id] = Classify(name);
    // An obsolete one may be refused.
    if (function.role != Function::Role::kNone || function.wait != 0)
      g_cupti.cuptiEnableCallback(1, subscriber, kDriverCalls, id);
  }
  for (const std::uint32_t id : {kGraphDestroyed, kNodeCreated, kNodeCloned}) {
    if (const int result = g_cupti.cuptiEnableCallback(1, subscriber, kResources, id);
        result != kSuccess)
      return result;
  }
  return kSuccess;
}

void OnCall(void* /*user*/, std::uint32_t domain, std::uint32_t id, const void* data) {
  if (hook::HoldsALock()) return;
  if (domain == kResources) return OnGraph(id, *static_cast<const ResourceData*>(data)->graph);
  if (domain != kDriverCalls || id >= g_functions.size()) return;
  const auto& call = *static_cast<const CallData*>(data);
  (call.is_exit != 0 ? Exit : Enter)(g_functions[id], call);
}

Launch FindLaunch(std::uint32_t correlation) {
  const Slot& slot = g_slots[correlation % g_slots.size()];
  const std::uint64_t both = slot.correlation_and_token.load(std::memory_order_acquire);
  const auto ahead =
      static_cast<std::int32_t>(static_cast<std::uint32_t>(both >> 32) - correlation);
  if (both == 0 || ahead < 0) return {};
  if (ahead > 0) return {Launch::State::kForgotten};
  return {Launch::State::kKnown, static_cast<opline_token>(both),
          slot.time_ns.load(std::memory_order_relaxed)};
}

}  // namespace opline::cuda
