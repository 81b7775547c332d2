#include "runtimes/onnxruntime/hook/session_steps.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/strings.h"
#include "kit/hook/lock.h"
#include "runtimes/onnxruntime/abi/trace/step_names.h"
#include "runtimes/onnxruntime/hook/describe.h"
#include "runtimes/onnxruntime/hook/executed_model.h"
#include "runtimes/onnxruntime/hook/frame.h"

namespace opline::onnxruntime {
namespace {

struct SessionIndex {
  // By the key of a part, and by a main state that is still being read.
  std::unordered_map<Address, SessionSteps*> owners;
  std::set<SessionSteps*> running_elsewhere;
};
using AllSessions = hook::Shared<SessionIndex>;

// Some builds keep the node's name in the step.
std::string NameFromStep(SafeReader& memory, Execution execution) {
  const std::string name = memory.String(execution.step + 2 * sizeof(Address), false).value_or("");
  return name.empty() ? "node " + std::to_string(execution.node_index()) : name;
}

// As the built-in profiler has it.
TraceNode NodeOfStep(const LiveNode& node) {
  std::string_view backend = node.provider;
  RemoveSuffix(backend, "ExecutionProvider");
  return {
      node.name.empty() ? NameByIndex(node.type, static_cast<std::int64_t>(node.index)) : node.name,
      node.type, std::string(backend), static_cast<std::int64_t>(node.index)};
}

}  // namespace

SessionSteps::SessionSteps(Runtime& runtime, Options options)
    : runtime_(runtime), options_(std::move(options)) {}

// A later session may get the same addresses.
SessionSteps::~SessionSteps() {
  const AllSessions all;
  const auto forget = [&](Address key) {
    const auto found = all->owners.find(key);
    if (found != all->owners.end() && found->second == this) all->owners.erase(found);
  };
  for (const auto& [key, part] : parts_) forget(key);
  forget(main_state_);
  all->running_elsewhere.erase(this);
}

std::string SessionSteps::failure() const {
  const AllSessions lock;
  return failure_;
}

std::set<std::string> SessionSteps::backends() const {
  const AllSessions lock;
  std::set<std::string> names;
  for (const auto& [key, part] : parts_) {
    for (const auto& [index, step] : part.steps) names.insert(step.node.backend);
  }
  names.erase("");
  return names;
}

std::pair<SessionSteps::Part*, SessionSteps::Step*> SessionSteps::Find(Execution execution) {
  auto part = parts_.find(execution.step);
  if (part == parts_.end() && failure_.empty()) part = parts_.find(execution.state());
  if (part == parts_.end()) return {};
  const auto step = part->second.steps.find(execution.node_index());
  return {&part->second, step == part->second.steps.end() ? nullptr : &step->second};
}

SessionSteps::Identity SessionSteps::Identify(Execution execution) noexcept try {
  for (int attempt = 0; attempt < 3; ++attempt) {
    {
      const AllSessions lock;
      if (const auto [part, step] = Find(execution); step != nullptr) {
        // A graph's steps run in one order, so the last to be seen is the last.
        if (!step->is_chained.has_value())
          step->is_chained =
              --part->yet_to_run > 0 && part->is_on_cpu && options_.runs_back_to_back;
        return {step->id, *step->is_chained};
      }
    }
    const int hosts_errno = errno;
    Learn(execution);
    errno = hosts_errno;
  }
  return {};
} catch (const std::bad_alloc&) {
  return {};
}

void SessionSteps::AddParts(const LiveGraph& graph, Parts& parts) {
  Part& part = parts[graph.state];
  part.yet_to_run = graph.nodes.size();
  part.steps.reserve(graph.nodes.size());
  for (const LiveNode& node : graph.nodes) {
    Step step{opline_new_id(), NodeOfStep(node)};
    step.arguments.reserve(node.inputs.size() + node.outputs.size());
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.inputs[i].name.empty()) step.arguments.push_back({i, node.inputs[i].type});
    }
    step.input_count = step.arguments.size();
    const std::size_t first_output = node.inputs.size() + node.implicit_inputs.size();
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].name.empty()) step.arguments.push_back({first_output + i, {}});
    }
    part.is_on_cpu = part.is_on_cpu && step.node.backend == "CPU";
    part.steps.emplace(node.index, std::move(step));
    for (const LiveGraph& body : node.bodies) AddParts(body, parts);
  }
}

// Runs that begin together all read the graph, so that none waits. The first to finish counts.
void SessionSteps::Learn(Execution execution) {
  SafeReader memory;
  const Address state = memory.Word(execution.context);
  bool is_main = false, is_readable = false;
  {
    const AllSessions all;
    if (main_state_ == 0) all->owners[main_state_ = state] = this;
    is_main = state == main_state_;
    is_readable = failure_.empty() && !parts_.contains(state);
  }
  const Result<Layout> layout = is_readable ? runtime_.LayoutAt(memory, execution) : Error{};
  const Result<LiveGraph> graph =
      layout ? ReadLiveGraph(runtime_.api(), memory, *layout, state) : layout.error();
  Parts parts;
  if (graph) {
    AddParts(*graph, parts);
  } else {
    Part& part = parts[execution.step] = {.yet_to_run = 1};
    part.steps.emplace(execution.node_index(),
                       Step{opline_new_id(), {NameFromStep(memory, execution)}});
  }
  const bool has_frame = is_main && graph && layout->frame &&
                         FrameMatches(memory, *layout->frame, execution.context, *graph);
  const bool has_failed = is_main && is_readable && !graph;
  Parts described = parts;
  {
    const AllSessions all;
    if (Find(execution).second != nullptr || !Adopt(parts)) return;
    for (const auto& [key, part] : described) all->owners[key] = this;
    if (has_frame) frame_ = layout->frame;
    if (has_failed) failure_ = graph.error().what;
    if (is_main && graph) is_whole_ = graph->is_whole;
  }
  has_run_ = true;
  if (model() == 0) return;
  Describe(described, is_main && graph && graph->is_whole ? &*graph : nullptr);
  const auto warn = [&](const std::string& text) { opline_warn(model(), text.c_str()); };
  if (has_failed)
    warn("this build of ONNX Runtime is not known (" + graph.error().what +
         "), so steps have only names; 'opline run' can tell more");
  if (is_main && graph && !graph->is_whole)
    warn("the optimized graph could not be read from this build of ONNX Runtime");
}

bool SessionSteps::Adopt(Parts& parts) {
  if (std::any_of(parts.begin(), parts.end(),
                  [&](const auto& entry) { return parts_.contains(entry.first); }))
    return false;
  for (auto& [key, part] : parts) {
    for (auto& [index, step] : part.steps) {
      step.number = step_count_++;
      step.first_type = std::exchange(argument_count_, argument_count_ + step.arguments.size());
      if (IsOneOf(step.node.type, {"Compress", "NonMaxSuppression", "NonZero", "Unique"}))
        has_shapes_by_values_ = true;
    }
  }
  count_ = static_cast<std::int64_t>(step_count_);
  parts_.merge(parts);
  return true;
}

void SessionSteps::Describe(const Parts& parts, const LiveGraph* whole_graph) const {
  for (const auto& [key, part] : parts) {
    for (const auto& [index, step] : part.steps) DescribeStep(model(), step.id, step.node);
  }
  if (whole_graph == nullptr) return;
  opline_set_property(model(), "backend", Join(backends(), "+").c_str());
  if (options_.onnx_header.empty()) return;
  const std::string file = ExecutedModel(*whole_graph, options_.onnx_header);
  opline_attach_graph(model(), OPLINE_GRAPH_EXECUTED, "onnx", file.data(), file.size());
}

void SessionSteps::BeginRunElsewhere() {
  constexpr std::chrono::milliseconds kLongestWait(100);
  const auto is_starting = [&](const SessionSteps* other) {
    return other != this && other->main_state_ == 0;
  };
  for (const Nanos deadline = MonotonicNow() + kLongestWait;; usleep(50)) {
    const AllSessions all;
    std::set<SessionSteps*>& running = all->running_elsewhere;
    if (main_state_ == 0 && std::any_of(running.begin(), running.end(), is_starting) &&
        MonotonicNow() < deadline)
      continue;
    if (runs_elsewhere_++ == 0) running.insert(this);
    return;
  }
}

void SessionSteps::EndRunElsewhere() {
  const AllSessions all;
  if (--runs_elsewhere_ == 0) all->running_elsewhere.erase(this);
}

SessionSteps* SessionSteps::OwnerOf(Execution execution) noexcept {
  const AllSessions all;
  if (all->running_elsewhere.empty()) return nullptr;
  for (const Address key : {execution.step, execution.state()}) {
    if (const auto found = all->owners.find(key); found != all->owners.end()) return found->second;
  }
  SessionSteps* only = nullptr;
  for (SessionSteps* session : all->running_elsewhere) {
    const bool is_being_read = session->main_state_ != 0 && session->parts_.empty();
    if (session->is_whole_ || is_being_read) continue;
    if (std::exchange(only, session) != nullptr) return nullptr;
  }
  return only;
}

std::unique_ptr<ShapeReading> SessionSteps::BeginReading(bool is_shared) {
  const AllSessions lock;
  if (is_shared && shared_reading_ != nullptr) return nullptr;
  if (idle_readings_.empty()) idle_readings_.push_back(std::make_unique<ShapeReading>());
  std::unique_ptr<ShapeReading> reading = std::move(idle_readings_.back());
  idle_readings_.pop_back();
  reading->calls.clear();
  MakeRoomIn(*reading);
  if (is_shared) shared_reading_ = reading.get();
  return reading;
}

void SessionSteps::EndReading(std::unique_ptr<ShapeReading> reading) noexcept try {
  const AllSessions lock;
  if (shared_reading_ == reading.get()) shared_reading_ = nullptr;
  idle_readings_.push_back(std::move(reading));
} catch (const std::bad_alloc&) {
  return;  // The next run makes another.
}

void SessionSteps::MakeRoomIn(ShapeReading& reading) const {
  reading.types.resize(argument_count_);
  reading.calls.resize(step_count_);
}

// A step frees its inputs, so they are read before it. An output that nothing uses is still there
// after it.
void SessionSteps::ReadArguments(ShapeReading* reading, Execution execution,
                                 std::optional<Nanos> time, hook::MemoryLedger* ledger) noexcept
    try {
  const Step* step = nullptr;
  std::optional<FrameLayout> layout;
  bool is_repeat = false;
  {
    const AllSessions lock;
    step = Find(execution).second;
    if (reading == nullptr) reading = shared_reading_;
    if (step == nullptr || reading == nullptr) return;
    MakeRoomIn(*reading);
    ShapeReading::Call& call = reading->calls[step->number];
    is_repeat = time ? call.ended++ > 0 : std::exchange(call.began, true);
    call.time += time.value_or(Nanos());
    layout = frame_;
  }
  if (!layout) return;
  const Frame frame(*layout, execution);
  const std::size_t end = time ? step->arguments.size() : step->input_count;
  for (std::size_t i = time ? step->input_count : 0; i < end; ++i) {
    const Argument& argument = step->arguments[i];
    const Api& api = runtime_.api();
    const OrtValue* value = frame.Argument(argument.position);
    ValueType type = ValueType::Of(api, value);
    if (void* data = nullptr; ledger != nullptr && type.element != 0 &&
                              api.Ok(api.GetTensorMutableData(const_cast<OrtValue*>(value), &data)))
      ledger->NoteResult(data);
    if (type.element == 0) type = argument.packed;
    // A reading lasts as long as its session.
    const AllSessions lock;
    ValueType& known = reading->types[step->first_type + i];
    is_repeat ? known.KeepCommon(type) : void(known = type);
  }
} catch (const std::bad_alloc&) {
  return;  // The step has no shapes.
}

std::vector<SeenStep> SessionSteps::StepsIn(ShapeReading& reading) {
  const AllSessions lock;
  MakeRoomIn(reading);
  std::vector<SeenStep> seen;
  seen.reserve(step_count_);
  for (const auto& [key, part] : parts_) {
    for (const auto& [index, step] : part.steps) {
      const ShapeReading::Call& call = reading.calls[step.number];
      TraceNode& node = seen.emplace_back(SeenStep{step.id, step.node, call.time}).node;
      for (std::size_t i = 0; frame_ && call.ended > 0 && i < step.arguments.size(); ++i) {
        (i < step.input_count ? node.inputs : node.outputs)
            .push_back(reading.types[step.first_type + i].ToTensorType());
      }
    }
  }
  return seen;
}

void SessionSteps::RecordShapes(ShapeReading& reading, std::uint64_t inputs) {
  reading.for_sdk.Clear();
  {
    const AllSessions lock;
    if (!frame_) return;
    MakeRoomIn(reading);
    for (const auto& [key, part] : parts_) {
      for (const auto& [index, step] : part.steps) {
        const std::int64_t calls = reading.calls[step.number].ended;
        if (calls == 0) continue;
        reading.for_sdk.AddStep(step.id, calls);
        for (std::size_t i = 0; i < step.arguments.size(); ++i) {
          const ValueType& type = reading.types[step.first_type + i];
          reading.for_sdk.AddTensor(i < step.input_count, type.data_type(), type.shape());
        }
      }
    }
  }
  patterns_.Record(model(), reading.for_sdk, inputs);
}

StepTable SessionSteps::TakeTable() {
  StepTable table;
  const AllSessions lock;
  if (idle_tables_.empty()) {
    table.Reset();
  } else {
    table = std::move(idle_tables_.back());
    idle_tables_.pop_back();
  }
  return table;
}

void SessionSteps::ReturnTable(StepTable table) noexcept try {
  const AllSessions lock;
  idle_tables_.push_back(std::move(table));
} catch (const std::bad_alloc&) {
  return;  // The next run makes another.
}

}  // namespace opline::onnxruntime
