#include "runtimes/openvino/hook/compiled_model.h"

#include "kit/hook/lock.h"
#include "kit/hook/run.h"
#include "runtimes/openvino/abi/names.h"
#include "runtimes/openvino/hook/node_clock.h"

namespace opline::openvino {
namespace {

struct GraphsByModel : std::map<opline_id, int> {};

// A static destructor may still run a model then.
constinit thread_local bool g_thread_has_ended = false;

void Attach(opline_id model, std::uint32_t role, const char* format, const std::string& bytes) {
  if (!bytes.empty()) opline_attach_graph(model, role, format, bytes.data(), bytes.size());
}

}  // namespace

// The nodes in the body of a loop or a branch are that node's own time.
class CompiledModel::Nodes final : public NodeListener {
 public:
  explicit Nodes(CompiledModel& model) : model_(model), last_(Last()) {
    if (std::exchange(last_.model, model.serial_) != model.serial_) last_.steps.clear();
    chained_ = model.has_static_graph_ ? last_.steps.size() : 0;
  }

  void Begin(const TaskName* name, bool is_type) override {
    if (depth_++ > 0) return;
    if (count_ >= last_.steps.size() || last_.steps[count_].first != name) [[unlikely]] {
      last_.steps.resize(std::max<std::size_t>(last_.steps.size(), count_ + 1));
      last_.steps[count_] = {name,
                             model_.StepOf(name, is_type ? std::optional(count_) : std::nullopt)};
    }
    steps_.Begin(last_.steps[count_++].second);
  }

  void End() override {
    if (--depth_ == 0 && count_ >= chained_) steps_.End();
  }

  bool are_missing() const { return count_ == 0; }

 private:
  // The nodes of this thread's last run. The next one mostly has the same, and then takes no lock.
  struct LastRun {
    ~LastRun() { g_thread_has_ended = true; }

    opline_id model = 0;
    std::vector<std::pair<const TaskName*, opline_id>> steps;
  };

  static LastRun& Last() {
    static thread_local LastRun last;
    return last;
  }

  CompiledModel& model_;
  LastRun& last_;
  std::uint32_t count_ = 0;
  int depth_ = 0;
  // Nothing happens between the nodes of a static graph, so one reading of the clock serves both.
  std::size_t chained_;
  hook::StepChain steps_;
};

CompiledModel::~CompiledModel() {
  if (id_ != 0 && !is_delegated_) opline_remove_model(id_);
}

// A running stream holds its graph, so the graph cannot be read from within a run.
void CompiledModel::Prepare(const void* request) {
  if (is_prepared_) return;
  std::string executed = api_.XmlOfExecutedGraph(api_.CompiledModelOf(request));
  Api::Inputs inputs = api_.InputsOf(request);
  const hook::Lock<CompiledModel> lock;
  if (is_prepared_) return;
  has_static_graph_ = !executed.empty() && executed.find("<dim>-1<") == std::string::npos;
  executed_ = std::move(executed), inputs_ = std::move(inputs);
  is_prepared_ = true;
}

void CompiledModel::Describe(const void* request) {
  const std::shared_ptr<const Source> source =
      source_ ? std::move(source_) : std::make_shared<Source>();
  is_delegated_ = may_be_delegated && opline_current_model() != 0;
  if (is_delegated_) {
    id_ = opline_current_model();
    const hook::Shared<GraphsByModel> graphs;
    graph_number_ = (*graphs)[id_]++;
    return AttachExecutedGraph();
  }
  last_described = id_ = opline_add_model(source->name.c_str(), "openvino", api_.version.c_str());
  opline_set_property(id_, "timer", api_.marks_nodes ? "ITT hook" : "clock hook");
  opline_set_property(id_, "memory", "reused");
  source->load.Describe(id_);
  Attach(id_, OPLINE_GRAPH_ORIGINAL, source->format, source->graph);
  AttachExecutedGraph();
  if (inputs_.are_static)
    static_inputs_ = {hook::DescribeFixedInputs(api_.ShapesOf(request, inputs_))};
}

void CompiledModel::AttachExecutedGraph() {
  const std::string executed = std::exchange(executed_, {});
  if (api_.marks_nodes) Attach(id_, OPLINE_GRAPH_EXECUTED, kIrFormat, executed);
}

// Nodes without a name are known by their place among those that ran, which the graph tells only
// after a run.
void CompiledModel::InferAndReadGraph(const void* request, const std::function<void()>& infer) {
  {
    const hook::Assigned<bool> rounding(g_rounds_up, true);
    infer();
  }
  if (has_read_graph_.exchange(true)) return;
  Attach(id_, OPLINE_GRAPH_EXECUTED, kIrFormat,
         api_.XmlOfExecutedGraph(api_.CompiledModelOf(request)));
}

opline_id CompiledModel::StepOf(const TaskName* name, std::optional<std::uint32_t> position) {
  const hook::Lock<CompiledModel> lock;
  opline_id& id = steps_[{name, position}];
  if (id != 0) return id;
  const std::string place =
      kPositionMark + std::to_string(graph_number_) + "." + std::to_string(position.value_or(0));
  const opline_step_info step{.size = sizeof(step),
                              .name = position ? place.c_str() : TextOf(name),
                              .type = position ? TextOf(name) : "",
                              .backend = is_delegated_ ? kDelegatedBackend : "CPU"};
  return id = opline_add_step(id_, &step);
}

void CompiledModel::WarnOfMissingNodes() {
  if (has_warned_.test_and_set()) return;
  std::string cause = "OpenVINO " + api_.version + " did not report its nodes";
  if (!api_.marks_nodes) {
    cause += "; compile the model with PERF_COUNT set to true";
  } else if (HasOtherCollector()) {
    cause = "INTEL_LIBITTNOTIFY64 names another tool";
  }
  opline_warn(id_, ("only whole runs of OpenVINO are timed: " + cause).c_str());
}

void CompiledModel::Infer(void* request, const std::function<void()>& infer) {
  if (opline_is_recording() == 0 || g_listener != nullptr || g_thread_has_ended) return infer();
  std::call_once(described_, [&] { Describe(request); });
  if (is_delegated_ && opline_current_model() != id_) return infer();
  const auto follow = [&] {
    Nodes nodes(*this);
    const hook::Assigned<NodeListener*> listening(g_listener, &nodes);
    infer();
    if (nodes.are_missing()) WarnOfMissingNodes();
  };
  const auto record = [&] {
    if (is_delegated_) return follow();
    hook::Run run(id_);
    follow();
    (inputs_.are_static ? static_inputs_ : hook::DescribeInputs(api_.ShapesOf(request, inputs_)))
        .Record();
    run.succeeded = true;
  };
  api_.marks_nodes || has_read_graph_ ? record() : InferAndReadGraph(request, record);
}

}  // namespace opline::openvino
