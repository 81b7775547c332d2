#include "hooks/onnxruntime/dispatch_hook.h"

#include <algorithm>
#include <array>

namespace opline::ort {
namespace {

// The start of onnxruntime::LaunchKernelStep. The name is a std::string of libstdc++, which only
// some builds have.
struct StepObject {
  void* table;
  std::int64_t node_index;
  const char* name;
  std::size_t name_size;
  std::array<char, 16> short_name;
};
constexpr std::string_view kStepTypeName = "N11onnxruntime16LaunchKernelStepE";
constexpr int kExecuteSlot = 2;  // After the two destructors.

// Like onnxruntime::Status, it cannot travel in a register, so it is built in the caller's place.
struct RuntimeStatus {
  RuntimeStatus(const RuntimeStatus&) = delete;
  ~RuntimeStatus() {}  // NOLINT(modernize-use-equals-default): it must not be trivial.
  void* state;
};

// Execute takes five arguments today. Passing on a few more is harmless, and survives additions.
using Word = void*;
using ExecuteFunction = RuntimeStatus (*)(const StepObject*, Word, Word, Word, Word, Word, Word,
                                          Word);

ExecuteFunction g_execute = nullptr;
constinit thread_local WatchedSession* g_watched = nullptr;

// Until the built-in profiler has told more, a step has just enough of a name for a crash report.
[[gnu::noinline]] opline_id AddStep(const WatchedSession& session, const StepObject* step) {
  std::string name = session.steps_have_names ? std::string(step->name, step->name_size) : "";
  if (name.empty()) name = "node " + std::to_string(step->node_index);
  const opline_step_info info{.size = sizeof(info), .name = name.c_str()};
  return opline_add_step(session.model, &info);
}

[[gnu::noinline]] void BeginChain(opline_id step) { opline_step_begin(step); }

[[gnu::noinline]] void EndChain(WatchedSession& session) {
  if (session.left_open != 0) opline_step_end(std::exchange(session.left_open, 0));
}

// Every step pays for this function, so all that is rare is kept out of line.
RuntimeStatus Time(const StepObject* step, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  WatchedSession* session = g_watched;
  if (session == nullptr || session->model == 0) [[unlikely]] {
    return g_execute(step, a, b, c, d, e, f, g);
  }
  StepTable::Entry& entry = session->steps.Visit(step);
  if (entry.id == 0) [[unlikely]] {
    entry.id = AddStep(*session, step);
  }
  struct Timed {
    WatchedSession& session;
    opline_id id;
    bool chained;
    ~Timed() {
      // Only a step that failed leaves a chain inside this one unfinished.
      if (session.left_open != 0) [[unlikely]] {
        EndChain(session);
      }
      session.left_open = id;
      if (!chained) EndChain(session);
    }
  } const timed{*session, entry.id, entry.chained != 0};
  if (std::exchange(session->left_open, 0) != 0) [[likely]] {
    opline_step_next(timed.id);
  } else {
    BeginChain(timed.id);
  }
  return g_execute(step, a, b, c, d, e, f, g);
}

// It follows no pointer, as the object may be shorter than we think and hold anything there.
[[gnu::no_sanitize_address]] std::optional<std::string> InlineName(const StepObject* step) {
  if (step->name != step->short_name.data() || step->name_size >= step->short_name.size())
    return {};
  return std::string(step->name, step->name_size);
}

RuntimeStatus TimeAndNote(const StepObject* step, Word a, Word b, Word c, Word d, Word e, Word f,
                          Word g) {
  struct Note {
    const StepObject* step;
    Nanos begin = MonotonicNow();
    ~Note() {
      if (g_watched == nullptr || g_watched->launches.size() == kProfilerEventLimit) return;
      g_watched->launches.push_back({step, step->node_index, MonotonicNow() - begin,
                                     g_watched->model == 0 ? InlineName(step) : std::nullopt});
    }
  } const note{step};
  return Time(step, a, b, c, d, e, f, g);
}

}  // namespace

Result<DispatchHook> DispatchHook::Find(const Api& api) {
  OPLINE_LET(table, FindVirtualTable(reinterpret_cast<const void*>(api.Run), kStepTypeName));
  if (g_execute == nullptr) g_execute = reinterpret_cast<ExecuteFunction>(table[kExecuteSlot]);
  return DispatchHook(&table[kExecuteSlot]);
}

Status DispatchHook::Set(Mode mode) const {
  const std::array functions = {g_execute, &Time, &TimeAndNote};
  return patcher_.Set(reinterpret_cast<void*>(functions[static_cast<std::size_t>(mode)]));
}

DispatchHook::Watch::Watch(WatchedSession& session) : outer_(std::exchange(g_watched, &session)) {}
DispatchHook::Watch::~Watch() { EndChain(*std::exchange(g_watched, outer_)); }

Result<std::vector<TraceSpan>> MatchLaunches(const std::vector<Launch>& launches,
                                             const Trace& trace) {
  std::vector<TraceSpan> spans = trace.spans;
  std::erase_if(spans, [](const TraceSpan& span) { return span.node == TraceSpan::kRun; });
  std::sort(spans.begin(), spans.end(),
            [](const TraceSpan& a, const TraceSpan& b) { return a.file_order < b.file_order; });
  const bool profiler_was_full = trace.events >= kProfilerEventLimit;
  if (profiler_was_full ? spans.size() > launches.size() : spans.size() != launches.size()) {
    return Error{"it saw " + std::to_string(launches.size()) + " steps where the profiler saw " +
                 std::to_string(spans.size())};
  }

  for (std::size_t i = 0; i < spans.size(); ++i) {
    const TraceNode& node = trace.nodes[spans[i].node];
    if (node.index != launches[i].node_index)
      return Error{"it took '" + node.name + "' for another"};
    // The profiler's clock runs inside the wrapped function, so it can never show more. It is the
    // adjustable wall clock, hence the slack.
    const Nanos theirs(spans[i].end_ns - spans[i].begin_ns);
    if (theirs * 9 / 10 > launches[i].duration + std::chrono::microseconds(5)) {
      return Error{"it missed part of the time of '" + node.name + "'"};
    }
  }
  return spans;
}

}  // namespace opline::ort
