#include "runtimes/pytorch/hook/recorder.h"

#include <algorithm>

#include "kit/hook/run.h"
#include "runtimes/pytorch/abi/names.h"

namespace opline::pytorch {
namespace {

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
      const Thread& thread = g_thread;
      if (thread.listening == Listening::kNothing) return;
      const std::string_view name = g_core.name_of(&record);
      if (thread.recorder->BeginPlannedOperator(&record, name)) return;
      // Compiled regions and custom functions have records too, which would hide all within them.
      if (Contains(name, "::") && !name.starts_with("autograd::engine"))
        thread.recorder->BeginOperator(&record, name, kHasShapes ? &record : nullptr);
    },
    [](const Record& record) {
      if (Recorder* recorder = g_thread.recorder)
        recorder->EndOperator(&record, kHasShapes ? &record : nullptr);
    }};

constexpr Listener kNodeListener{[](const Record& record) {
                                   if (Recorder* recorder = g_thread.recorder)
                                     recorder->BeginNode(record);
                                 },
                                 [](const Record& record) {
                                   if (Recorder* recorder = g_thread.recorder)
                                     recorder->EndNode(record);
                                 }};

}  // namespace

Recorder& Recorder::OfThisThread() {
  if (g_thread.recorder != nullptr) return *g_thread.recorder;
  // Unlike a thread_local's destructor, this is not called at exit, when daemon threads still run.
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key,
                       [](void* /*recorder*/) { delete std::exchange(g_thread, {}).recorder; });
    return key;
  }();
  g_thread.recorder = new Recorder();
  pthread_setspecific(kKey, g_thread.recorder);
  return *g_thread.recorder;
}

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
  thread_.hides_nested = false;
  if (!is_in_module || open_.identity != nullptr || is_tracing_ || !watched_->sees_operators) {
    thread_.listening = Listening::kNothing;
  } else {
    thread_.listening = choice_.plan ? Listening::kTimes : Listening::kShapes;
  }
}

void Recorder::BeginRun(std::shared_ptr<WatchedModel> watched, const Arguments& arguments,
                        bool trains) {
  static const opline_id kForward = opline_name(kForwardPhase);
  watched_ = std::move(watched);
  choice_ = watched_->plans.Choose(arguments);
  if (choice_.learner != nullptr) began_ = MonotonicNow();
  planned_ = 0;
  seen_.clear();
  has_gradients_ = watched_->sees_operators && g_core.wants_gradients();
  if (has_gradients_) next_node_ = g_core.next_node();
  if (g_core.count_threads != nullptr) watched_->model.NoteThreads(g_core.count_threads());
  if (watched_->sees_operators && watched_->sizes.IsNew(choice_.inputs.elements))
    ledger_ = std::make_unique<hook::MemoryLedger>();
  opline_run_begin(watched_->model.id(), trains ? kForward : 0,
                   hook::Run::flags | (choice_.is_first ? OPLINE_RUN_SLOWED : 0));
  choice_.inputs.Record();
}

void Recorder::EndRun(bool succeeded) {
  if (!watched_) return;
  const opline_id model = watched_->model.id();
  const std::unique_ptr<hook::MemoryLedger> ledger = std::move(ledger_);
  if (std::exchange(is_tracing_, false)) {
    opline_run_discard(model);
    watched_->sizes.Forget(choice_.inputs.elements);
    if (!watched_->has_compiled.exchange(true))
      opline_warn(model, "each run in which PyTorch compiled or traced the model is left out");
  } else if (!succeeded) {
    opline_run_fail(model);
  } else {
    opline_run_end(model);
    if (ledger) ledger->Describe(model);
    if (shapes_.size() > 0) watched_->patterns.Record(model, shapes_);
    if (choice_.learner != nullptr &&
        !watched_->plans.Learn(*choice_.learner, seen_, MonotonicNow() - began_)) {
      opline_warn(model,
                  "operators' shapes changed while the inputs' did not, so up to 60 runs before "
                  "that was noticed have the costs of an earlier one");
    }
  }
  watched_->model.ForgetResults();
  choice_ = {};
  shapes_.Clear();
  frames_.clear();
  turns_.clear();
  frames_of_backward_ = 0;
  Listen();
  watched_.reset();
}

Recorder::RecentCall& Recorder::RecentCallOf(const void* object) {
  return recent_calls_[reinterpret_cast<std::uintptr_t>(object) / 16 % recent_calls_.size()];
}

bool Recorder::EnterKnownCallee(const void* object) {
  RecentCall& recent = RecentCallOf(object);
  const std::uint64_t generation = Model::generation();
  if (recent.object != object || recent.caller != module() || recent.generation != generation) {
    Module* callee = watched_->model.FindCallee(module(), object);
    if (callee == nullptr) return false;
    recent = {object, module(), callee, OwnStep(*callee), generation};
  }
  Enter(*recent.callee, recent.step);
  return true;
}

opline_id Recorder::OwnStep(Module& module) {
  bool is_new = false;
  const opline_id step = watched_->model.OwnStep(module, is_new);
  if (is_new && choice_.plan) LeavePlan();
  return step;
}

void Recorder::Enter(Module& module, opline_id step) {
  ClaimNewNodes(open_.site);
  Frame& frame = frames_.emplace_back(Frame{&module, step, turns_.size()});
  if (open_.identity != nullptr)
    frame.interrupted = std::make_unique<OpenOperator>(std::exchange(open_, {}));
  Listen();
  BeginStep(step);
}

void Recorder::LeaveModule() {
  if (frames_.size() <= frames_of_backward_) return;
  Frame& frame = frames_.back();
  EndStep(frame.step);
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
  OpenStep(identity, ChooseStep(*open_.site, record));
}

// It takes no lock, as it reads only what never changes of a site.
bool Recorder::BeginPlannedOperator(const void* identity, std::string_view type) {
  if (!choice_.plan || planned_ >= choice_.plan->size() || has_gradients_) return false;
  const auto& [site, step] = (*choice_.plan)[planned_];
  const Frame& frame = frames_.back();
  if (site->caller != frame.module || site->type != type) return false;
  const std::size_t position = frame.first_turn + site->slot;
  while (position >= turns_.size()) turns_.push_back(0);
  if (turns_[position] != site->turn) return false;
  ++turns_[position], ++planned_;
  open_.site = site;
  open_.variant = nullptr;
  open_.has_inputs = false;
  OpenStep(identity, step);
  return true;
}

void Recorder::OpenStep(const void* identity, opline_id step) {
  open_.identity = identity;
  open_.step = step;
  thread_.listening = Listening::kNothing;
  thread_.hides_nested = !DoOthersListen();
  BeginStep(step);
}

void Recorder::LeavePlan() {
  choice_.plan.reset();
  watched_->plans.Abandon();
}

opline_id Recorder::ChooseStep(Site& site, const Record* record) {
  open_.variant = nullptr;
  open_.has_inputs = false;
  if (choice_.plan) {
    const Plan& plan = *choice_.plan;
    if (planned_ < plan.size() && plan[planned_].site == &site) return plan[planned_++].step;
    LeavePlan();
  }
  if (record != nullptr) {
    ReadInputs(*record, open_.inputs);
    open_.has_inputs = true;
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

// The site has had too many shapes for each to get a step.
void Recorder::NoteShapesOfThisRun() {
  constexpr std::size_t kMostSteps = 20'000;
  if (shapes_.size() == kMostSteps) return;
  shapes_.AddStep(open_.step, 1);
  if (IsView(*open_.site, open_.inputs, outputs_)) return;
  for (const SeenTensors* tensors : {&open_.inputs, &outputs_}) {
    for (const SeenTensor& tensor : *tensors)
      shapes_.AddTensor(tensors != &outputs_, tensor.form.DataType(), tensor.form.shape());
  }
}

void Recorder::EndOperator(const void* identity, const Record* record) {
  if (identity != open_.identity) return;
  EndStep(open_.step);
  open_.identity = nullptr;
  if (open_.has_inputs && record != nullptr) {
    ReadOutputs(*record, outputs_);
    // What is given as `out=` is written, and not read.
    if (open_.inputs.size() > 1 && !outputs_.empty() &&
        open_.inputs.back().address == outputs_.front().address)
      open_.inputs.pop_back();
    if (open_.variant != nullptr) {
      watched_->model.NoteOutputs(*open_.site, *open_.variant, open_.inputs, outputs_,
                                  open_.kernel_size, key_);
    } else {
      NoteShapesOfThisRun();
    }
  }
  ClaimNewNodes(std::exchange(open_.site, nullptr));
  Listen();
}

// Nodes that no operator made are those of a custom function.
void Recorder::ClaimNodes(Site* site) {
  constexpr std::size_t kMostNodes = 1 << 16;
  if (frames_.empty() || is_tracing_) return;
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
BackwardPass::BackwardPass() : recorder_(opline_is_recording() != 0 ? g_thread.recorder : nullptr) {
  if (recorder_ != nullptr && recorder_->watched() != nullptr && !recorder_->is_in_backward_pass())
    recorder_ = nullptr;
  if (recorder_ != nullptr) recorder_->BeginBackward();
}

BackwardPass::~BackwardPass() {
  if (recorder_ != nullptr) recorder_->EndBackward(succeeded);
}

}  // namespace opline::pytorch
