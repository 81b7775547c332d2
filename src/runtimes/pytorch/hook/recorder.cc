#include "runtimes/pytorch/hook/recorder.h"

#include <algorithm>

#include "kit/hook/run.h"
#include "runtimes/pytorch/abi/names.h"

namespace opline::pytorch {
namespace {

// It has no destructor, which would make every access check for construction.
constinit thread_local Recorder* g_recorder = nullptr;

// Their results' sizes, or what Python does with them, depend on the data.
bool MayDecideShapes(std::string_view type, const SeenTensors& inputs) {
  if (type == "aten::index")
    return std::ranges::any_of(inputs, [](const SeenTensor& one) { return one.form.is_mask(); });
  return (type == "aten::where" && inputs.size() == 1) || Contains(type, "unique") ||
         Contains(type, "nms") || Contains(type, "nested") ||
         IsOneOf(type, {"aten::argwhere", "aten::bincount", "aten::item", "aten::masked_select",
                        "aten::nonzero", "aten::nonzero_numpy", "aten::resolve_conj",
                        "aten::_pack_padded_sequence"});
}

template <bool kHasShapes>
constexpr Listener kOperatorListener{
    [](const Record& record) {
      if (g_listening == Listening::kNothing) return;
      // Compiled regions and custom functions have records too, which would hide all within them.
      const std::string_view name = g_core.name_of(&record);
      if (Contains(name, "::") && !name.starts_with("autograd::engine"))
        g_recorder->BeginOperator(&record, name, kHasShapes ? &record : nullptr);
    },
    [](const Record& record) {
      if (g_recorder != nullptr) g_recorder->EndOperator(&record, kHasShapes ? &record : nullptr);
    }};

constexpr Listener kNodeListener{[](const Record& record) {
                                   if (g_recorder != nullptr) g_recorder->BeginNode(record);
                                 },
                                 [](const Record& record) {
                                   if (g_recorder != nullptr) g_recorder->EndNode(record);
                                 }};

}  // namespace

Recorder& Recorder::OfThisThread() {
  if (g_recorder != nullptr) return *g_recorder;
  // Unlike a thread_local's destructor, this is not called at exit, when daemon threads still run.
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* /*recorder*/) {
      g_listening = Listening::kNothing;
      delete std::exchange(g_recorder, nullptr);
    });
    return key;
  }();
  g_recorder = new Recorder();
  pthread_setspecific(kKey, g_recorder);
  return *g_recorder;
}

Recorder* Recorder::IfAny() { return g_recorder; }

std::string Recorder::ListenToOperators() {
  return AddListeners(kOperatorListener<false>, kOperatorListener<true>, kNodeListener);
}

bool Recorder::IsTracing() {
  if (!is_tracing_ && !g_core.IsTracing()) return false;
  is_tracing_ = watched_ != nullptr;
  Listen();
  return true;
}

void Recorder::Listen() {
  const bool is_in_module = frames_.size() > frames_of_backward_;
  if (!is_in_module || open_.identity != nullptr || is_tracing_ || !watched_->sees_operators) {
    g_listening = Listening::kNothing;
  } else {
    g_listening = choice_.plan ? Listening::kTimes : Listening::kShapes;
  }
}

void Recorder::BeginRun(std::shared_ptr<WatchedModel> watched, const Arguments& arguments,
                        bool trains) {
  static const opline_id kForward = opline_name(kForwardPhase);
  watched_ = std::move(watched);
  choice_ = watched_->plans.Choose(arguments);
  planned_ = 0;
  seen_.clear();
  has_gradients_ = watched_->sees_operators && g_core.wants_gradients();
  if (has_gradients_) next_node_ = g_core.next_node();
  if (g_core.count_threads != nullptr) watched_->model.NoteThreads(g_core.count_threads());
  opline_run_begin(watched_->model.id(), trains ? kForward : 0,
                   hook::Run::flags | (choice_.is_first ? OPLINE_RUN_SLOWED : 0));
  opline_run_inputs(choice_.inputs);
}

void Recorder::EndRun(bool succeeded) {
  if (!watched_) return;
  const opline_id model = watched_->model.id();
  if (std::exchange(is_tracing_, false)) {
    opline_run_discard(model);
    if (!watched_->has_compiled.exchange(true))
      opline_warn(model, "each run in which PyTorch compiled or traced the model is left out");
  } else if (!succeeded) {
    opline_run_fail(model);
  } else {
    opline_run_end(model);
    if (choice_.learner != nullptr && !watched_->plans.Learn(*choice_.learner, seen_)) {
      opline_warn(model,
                  "operators' shapes changed while the inputs' did not, so up to 60 runs before "
                  "that was noticed have the costs of an earlier one");
    }
  }
  watched_->model.ForgetResults();
  choice_ = {};
  frames_.clear();
  turns_.clear();
  frames_of_backward_ = 0;
  g_listening = Listening::kNothing;
  watched_.reset();
}

void Recorder::EnterModule(Module& module) {
  ClaimNewNodes(open_.site);
  bool is_new = false;
  const opline_id step = watched_->model.OwnStep(module, is_new);
  if (is_new && choice_.plan) LeavePlan();
  Frame& frame = frames_.emplace_back(Frame{&module, step, turns_.size()});
  if (open_.identity != nullptr)
    frame.interrupted = std::make_unique<OpenOperator>(std::exchange(open_, {}));
  Listen();
  opline_step_begin(step);
}

void Recorder::LeaveModule() {
  if (frames_.size() <= frames_of_backward_) return;
  Frame& frame = frames_.back();
  opline_step_end(frame.step);
  ClaimNewNodes(nullptr);
  if (frame.interrupted) open_ = std::move(*frame.interrupted);
  turns_.resize(frame.first_turn);
  frames_.pop_back();
  Listen();
}

void Recorder::BeginOperator(const void* identity, std::string_view type, const Record* record) {
  if (open_.identity != nullptr || frames_.empty() || IsTracing()) return;
  ClaimNewNodes(nullptr);
  const Frame& frame = frames_.back();
  open_.site = &watched_->model.NextSite(*frame.module, type, turns_, frame.first_turn);
  open_.step = ChooseStep(*open_.site, record);
  open_.identity = identity;
  g_listening = Listening::kNothing;
  opline_step_begin(open_.step);
}

void Recorder::LeavePlan() {
  choice_.plan.reset();
  watched_->plans.Abandon();
}

opline_id Recorder::ChooseStep(Site& site, const Record* record) {
  open_.variant = nullptr;
  if (choice_.plan) {
    const Plan& plan = *choice_.plan;
    if (planned_ < plan.size() && plan[planned_].site == &site) return plan[planned_++].step;
    LeavePlan();
  }
  if (record != nullptr) {
    ReadInputs(*record, open_.inputs);
    open_.variant = watched_->model.FindVariant(site, open_.inputs, key_);
    open_.kernel_size = Contains(site.type, "_pool") && !Contains(site.type, "adaptive")
                            ? FirstListOfIntegers(*record)
                            : Shape();
    if (choice_.learner != nullptr && MayDecideShapes(site.type, open_.inputs))
      watched_->plans.Abandon();
  } else if (Contains(site.type, "::")) {
    choice_.learner = nullptr;  // Another profiler keeps the shapes from us.
  }
  const opline_id step =
      open_.variant != nullptr ? open_.variant->step : watched_->model.StepWithoutShapes(site);
  if (choice_.learner != nullptr) seen_.push_back({&site, step});
  return step;
}

void Recorder::EndOperator(const void* identity, const Record* record) {
  if (identity != open_.identity) return;
  opline_step_end(open_.step);
  open_.identity = nullptr;
  if (open_.variant != nullptr && record != nullptr) {
    ReadOutputs(*record, outputs_);
    // What is given as `out=` is written, and not read.
    if (open_.inputs.size() > 1 && !outputs_.empty() &&
        open_.inputs.back().address == outputs_.front().address)
      open_.inputs.pop_back();
    watched_->model.NoteOutputs(*open_.site, *open_.variant, open_.inputs, outputs_,
                                open_.kernel_size, key_);
  }
  ClaimNewNodes(std::exchange(open_.site, nullptr));
  Listen();
}

// Nodes that no operator made are those of a custom function.
void Recorder::ClaimNewNodes(Site* site) {
  constexpr std::size_t kMostNodes = 1 << 16;
  if (!has_gradients_ || frames_.empty() || is_tracing_) return;
  const std::uint64_t end = g_core.next_node();
  if (next_node_ == end) return;
  const Frame& frame = frames_.back();
  if (site == nullptr)
    site = &watched_->model.NextSite(*frame.module, "autograd.Function", turns_, frame.first_turn);
  origins_.resize(kMostNodes);
  for (; next_node_ < end; ++next_node_)
    origins_[next_node_ % kMostNodes] = {next_node_, site, watched_};
}

// The backward pass is a run of each model that it goes through, from that model's first node on.
void Recorder::BeginNode(const Record& record) {
  static const opline_id kBackward = opline_name(kBackwardPhase);
  if (backward_depth_ == 0 || origins_.empty() || g_core.IsTracing()) return;
  const std::uint64_t node = NumberOfNode(record);
  const Origin& origin = origins_[node % origins_.size()];
  const bool is_known = origin.node == node && origin.watched;
  if (is_known && origin.watched != watched_ && nodes_.empty()) {
    EndRun(true);
    watched_ = origin.watched;
    has_gradients_ = false;
    // A checkpoint calls modules again.
    frames_.push_back({watched_->root, 0, 0});
    frames_of_backward_ = 1;
    opline_run_begin(watched_->model.id(), kBackward, hook::Run::flags);
  }
  if (!watched_) return;
  const std::string_view name = g_core.name_of(&record);
  // A weight's gradient is stored right after the node that computed it.
  if (!name.ends_with("AccumulateGrad"))
    last_origin_ = is_known && origin.watched == watched_ ? origin.site : nullptr;
  const opline_id step = watched_->model.BackwardStep(last_origin_, name);
  nodes_.emplace_back(&record, step);
  opline_step_begin(step);
}

void Recorder::EndNode(const Record& record) {
  if (nodes_.empty() || nodes_.back().first != &record) return;
  opline_step_end(nodes_.back().second);
  nodes_.pop_back();
}

void Recorder::EndBackward(bool succeeded) {
  if (--backward_depth_ == 0) EndRun(succeeded);
}

// A gradient that a model takes inside its own `forward` is part of that run.
BackwardPass::BackwardPass() : recorder_(opline_is_recording() != 0 ? Recorder::IfAny() : nullptr) {
  if (recorder_ != nullptr && recorder_->watched() != nullptr && !recorder_->is_in_backward_pass())
    recorder_ = nullptr;
  if (recorder_ != nullptr) recorder_->BeginBackward();
}

BackwardPass::~BackwardPass() {
  if (recorder_ != nullptr) recorder_->EndBackward(succeeded);
}

}  // namespace opline::pytorch
