#include "runtimes/executorch/hook/execution.h"

#include "kit/hook/pools/job.h"
#include "kit/hook/run.h"
#include "kit/hook/stray_steps.h"
#include "runtimes/executorch/abi/names.h"
#include "runtimes/executorch/hook/loading.h"

namespace opline::executorch {
namespace {

using hook::Next;
using GetProfile = int(void* runtime, int what, std::size_t room, void* out, std::size_t* size);
using Invoke = Next<int(void*)>;

// A partition whose readings keep changing is timed as a whole.
constexpr int kMostStrays = 8;

struct ActiveRun {
  const MethodHead* method;
  HookedModel& model;
  std::size_t instruction = SIZE_MAX;
  bool lacks_steps = false;
};

constinit thread_local ActiveRun* g_run = nullptr;

template <typename Call>
auto AsStep(opline_id step, const Call& call) {
  hook::StepChain chain;
  chain.Begin(step);
  return call();
}

// Records a partition's first invocation as if each operation had one reading. Most have.
class FirstReadings : public hook::XnnpackReadings {
 public:
  explicit FirstReadings(std::span<const opline_id> steps) : rest_(steps) {}

  int Read(const void* caller, timespec* time) override {
    chain_.End();
    const int status = XnnpackReadings::Read(caller, time);
    if (rest_.empty()) return status;
    chain_.Begin(rest_.front());
    rest_ = rest_.subspan(1);
    return status;
  }

 private:
  std::span<const opline_id> rest_;
  hook::StepChain chain_;
};

enum ProfileQuestion { kCount, kNames, kTimes };

// A step for each operation that XNNPACK lists. Empty if it does not profile.
std::optional<std::vector<opline_id>> ListOperations(GetProfile* get, void* runtime,
                                                     const ActiveRun& run) {
  std::size_t count = 0, size = 0;
  if (get == nullptr || get(runtime, kCount, sizeof(count), &count, &size) != 0)
    return std::nullopt;
  get(runtime, kNames, 0, nullptr, &size);
  std::string names(size, '\0');
  if (count > 0 && get(runtime, kNames, names.size(), names.data(), &size) != 0)
    return std::nullopt;
  std::map<std::string_view, std::size_t> uses;
  std::vector<opline_id> steps;
  for (const std::string_view name : Split(names, {"\0", 1})) {
    if (steps.size() < count)
      steps.push_back(run.model.OperationStep(run.instruction, name, ++uses[name]));
  }
  return steps;
}

void TimeAsWhole(ActiveRun& run) {
  static constinit std::atomic_flag said;
  run.model.instructions[run.instruction].whole =
      run.model.OperationStep(run.instruction, kWholePartition, 1);
  if (said.test_and_set()) return;
  opline_warn(0,
              "this XNNPACK does not time its operations as opline expects, so a partition is one "
              "row; ExecuTorch's wheel has one that does");
}

// Finds out which of XNNPACK's readings are whose, and checks that against its own times.
int Learn(Invoke next, void* runtime, const std::vector<opline_id>& steps, ActiveRun& run) {
  const FirstReadings readings(steps);
  if (const int status = next(runtime); status != 0) return status;
  std::vector<std::uint64_t> times(steps.size());
  std::size_t size = 0;
  const bool has_times =
      times.empty() || next.helper<GetProfile>()(runtime, kTimes, times.size() * sizeof(times[0]),
                                                 times.data(), &size) == 0;
  auto matched = has_times ? readings.Match(steps, times) : std::nullopt;
  if (!matched || matched->plan.readings.size() != steps.size() + 1) run.lacks_steps = true;
  if (!matched) TimeAsWhole(run);
  // It is never freed, as another thread may still follow it when it is replaced.
  if (matched) run.model.instructions[run.instruction].plan = new auto(std::move(matched->plan));
  return 0;
}

int InvokePartition(Invoke next, void* runtime) {
  ActiveRun* run = g_run;
  // A kernel may use XNNPACK too.
  if (run == nullptr || run->instruction == SIZE_MAX ||
      !run->model.instructions[run->instruction].is_xnnpack)
    return next(runtime);
  HookedModel::Instruction& instruction = run->model.instructions[run->instruction];
  const hook::XnnpackPlan* plan = instruction.plan;
  if (plan == nullptr && instruction.whole == 0) {
    const auto operations = ListOperations(next.helper<GetProfile>(), runtime, *run);
    if (operations && instruction.strays < kMostStrays)
      return Learn(next, runtime, *operations, *run);
    TimeAsWhole(*run);
  }
  if (plan == nullptr) return AsStep(instruction.whole, [&] { return next(runtime); });
  const hook::XnnpackSteps steps(*plan, true, true);
  const int status = next(runtime);
  if (status == 0 && !steps.WentAsPlanned()) {
    instruction.plan = nullptr;
    ++instruction.strays;
    run->lacks_steps = true;
  }
  return status;
}

ErrorCode ExecuteInstruction(Next<ErrorCode(MethodHead*)> next, MethodHead* method) {
  ActiveRun* run = g_run;
  if (run == nullptr || run->method != method) {
    hook::WarnOfStrayStep(
        "ExecuTorch ran instructions outside Method::execute, as Method::step does, and those are "
        "not recorded");
    return next(method);
  }
  if (method->instruction >= run->model.instructions.size()) {
    run->lacks_steps = true;
    return next(method);
  }
  const hook::Assigned current(run->instruction, method->instruction);
  return AsStep(run->model.instructions[run->instruction].step, [&] { return next(method); });
}

ErrorCode Execute(Next<ErrorCode(MethodHead*)> next, MethodHead* method) {
  const hook::KnownCall call;
  HookedModel* model = opline_is_recording() != 0 ? ModelOfMethod(method) : nullptr;
  if (model == nullptr) {
    const hook::Assigned<ActiveRun*> none(g_run, nullptr);
    return next(method);
  }
  ActiveRun run{method, *model};
  const hook::Assigned active(g_run, &run);
  // XNNPACK's tiles are so short that timing each would slow a run by about 5%.
  const hook::Job::Ignore ignore(true);
  const hook::GivenInputs inputs = model->InputsOf(method);
  // The first run describes XNNPACK's operations.
  const bool is_slowed = !model->has_run.exchange(true) || method->event_tracer != nullptr;
  opline_run_begin(model->id, 0, hook::Run::flags | (is_slowed ? OPLINE_RUN_SLOWED : 0));
  inputs.Record();
  const ErrorCode error = next(method);
  if (error != kOk) {
    opline_run_fail(model->id);
  } else {
    run.lacks_steps ? opline_run_discard(model->id) : opline_run_end(model->id);
  }
  return error;
}

}  // namespace

void RedirectExecution(hook::Redirects& redirects) {
  redirects.Add<Execute>(kExecute);
  redirects.Add<ExecuteInstruction>(kExecuteInstruction);
}

void RedirectPartitionExecution(hook::Redirects& redirects, void* get_profile) {
  redirects.Add<InvokePartition>(kInvokePartition, get_profile);
}

}  // namespace opline::executorch
