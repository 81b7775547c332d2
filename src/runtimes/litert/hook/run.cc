#include "runtimes/litert/hook/run.h"

#include <atomic>

#include "base/units.h"
#include "kit/hook/xnnpack_clock.h"
#include "runtimes/litert/hook/xnnpack_kernel.h"

namespace opline::litert {

Run::Run(Session& session, std::optional<std::uint64_t> call) : session_(session), call_(call) {
  if (session.is_running_.test_and_set(std::memory_order_acquire)) {
    static constinit std::atomic_flag said;
    if (!said.test_and_set())
      opline_warn(0, "runs of a LiteRT interpreter that was running already are not recorded");
    return;
  }
  session.interpreter_.KeepWrapped();
  const auto found = call ? session.by_call_.find(*call) : session.by_call_.end();
  if (found == session.by_call_.end()) {
    mode_ = Mode::kFirst;
    begin_ns_ = MonotonicNow().count();
    return;
  }
  signature_ = found->second;
  mode_ = opline_is_recording() != 0 ? Mode::kRecorded : Mode::kPaused;
  if (mode_ == Mode::kPaused) return;
  if (const auto subgraph = signature_->subgraph()) session.interpreter_.CheckPlan(*subgraph);
  const hook::GivenInputs& inputs = signature_->ReadInputs();
  opline_run_begin(signature_->model(), 0, Flags());
  inputs.Record();
}

Run::~Run() {
  if (mode_ == Mode::kUnseen) return;
  if (mode_ == Mode::kFirst) EndFirst();
  if (mode_ == Mode::kRecorded) {
    const auto end = lacks_steps_ ? opline_run_discard : opline_run_end;
    (has_succeeded_ ? end : opline_run_fail)(signature_->model());
  }
  if (mode_ != Mode::kPaused && has_succeeded_) signature_->NoteShapes();
  session_.is_running_.clear(std::memory_order_release);
}

std::uint32_t Run::Flags() const {
  const bool is_slowed = signature_->subgraph() && session_.interpreter_.has_own_profiler();
  return hook::Run::flags | (is_slowed ? OPLINE_RUN_SLOWED : 0);
}

void Run::EndFirst() {
  const std::int64_t end_ns = MonotonicNow().count();
  if (signature_ == nullptr && !has_succeeded_) return;  // LiteRT refused the call.
  if (signature_ == nullptr) signature_ = &session_.SignatureOf(std::nullopt);
  if (!has_succeeded_) {
    const hook::Run failed(signature_->model());
    return;
  }
  signature_->ReadInputs();
  if (call_) session_.by_call_[*call_] = signature_;
  opline_report_run(signature_->model(), 0, Flags() | (lacks_steps_ ? OPLINE_RUN_SETUP : 0),
                    begin_ns_, end_ns, steps_.data(), steps_.size());
}

void* Run::WrapKernel(void* invoke) {
  // LiteRT has some 200 kernels, and a process may hold two copies of it.
  constexpr std::size_t kMostKernels = 512;
  return IsWrapper(invoke) ? invoke : hook::Wrap<Invoke, kMostKernels>(invoke);
}

Signature::Node* Run::Enter(Context* context, LiveNode* live) {
  // A compiled model may apply its delegates anew within a run.
  session_.interpreter_.KeepWrapped();
  if (!std::exchange(has_begun_nodes_, true)) {
    const std::optional<std::uint32_t> subgraph = session_.interpreter_.SubgraphOf(context);
    if (mode_ == Mode::kFirst && subgraph) signature_ = &session_.SignatureOf(subgraph);
    if (mode_ != Mode::kFirst && subgraph != signature_->subgraph()) {
      session_.by_call_.erase(*call_);
      lacks_steps_ = is_of_other_signature_ = true;
    }
  }
  return signature_ != nullptr && !is_of_other_signature_ ? signature_->Find(live) : nullptr;
}

int Run::InvokeWhole(opline_id step, const auto& invoke) {
  if (mode_ == Mode::kPaused) return invoke();
  if (mode_ == Mode::kRecorded) {
    hook::StepChain chain;
    chain.Begin(step);
    return invoke();
  }
  const std::size_t position = steps_.size();
  steps_.push_back({step, MonotonicNow().count(), 0});
  const int status = invoke();
  steps_[position].end_ns = MonotonicNow().count();
  return status;
}

int Run::InvokePlanned(Signature::Node& node, const Context& context, const auto& invoke) {
  hook::XnnpackSteps steps(*node.plan, mode_ == Mode::kRecorded, context.profiler != nullptr);
  const int status = invoke();
  if (status == 0 && !steps.WentAsPlanned()) {
    node.plan.reset();
    lacks_steps_ = true;
  }
  return status;
}

int Run::InvokeAndPlan(Signature::Node& node, Context& context, const auto& invoke) {
  OperationList operations(context);
  hook::XnnpackReadings readings;
  const std::int64_t begin_ns = MonotonicNow().count();
  if (const int status = invoke(); status != 0) return status;
  const std::int64_t end_ns = MonotonicNow().count();
  lacks_steps_ = lacks_steps_ || mode_ != Mode::kFirst;
  // Nothing is described until the readings are known to be right.
  std::vector<opline_id> ids(operations.names.size(), 1);
  if (!readings.Match(ids, operations.microseconds)) {
    signature_->TimeAsAWhole(node);
    steps_.push_back({node.whole, begin_ns, end_ns});
    return 0;
  }
  for (std::size_t i = 0; i < ids.size(); ++i)
    ids[i] = signature_->StepOfOperation(node, i, operations.names[i]);
  auto [steps, plan] = *readings.Match(ids, operations.microseconds);
  steps_.insert(steps_.end(), steps.begin(), steps.end());
  node.plan = std::move(plan);
  return 0;
}

int Run::Invoke(Kernel kernel, Context* context, LiveNode* live) {
  const auto invoke = [&] { return kernel(context, live); };
  Run* run = current_;
  if (run == nullptr)
    hook::WarnOfStrayStep("LiteRT ran operators in a call that opline does not know or record");
  Signature::Node* node =
      run != nullptr && run->mode_ != Mode::kUnseen ? run->Enter(context, live) : nullptr;
  if (node == nullptr) return invoke();
  if (node->whole != 0) return run->InvokeWhole(node->whole, invoke);
  if (node->plan && run->mode_ != Mode::kFirst) return run->InvokePlanned(*node, *context, invoke);
  return run->InvokeAndPlan(*node, *context, invoke);
}

}  // namespace opline::litert
