#include "runtimes/onnxruntime/hook/program_session.h"

#include <filesystem>

#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/bytes/without_weights.h"
#include "runtimes/onnxruntime/hook/executed_model.h"
#include "runtimes/onnxruntime/hook/parallel_runs.h"

namespace opline::onnxruntime {
namespace {

// For a run that the runtime's own thread is carrying out. Owned.
constinit thread_local Watch* g_async_watch = nullptr;

SessionSteps::Options DescribeModel(const ProgramRuntime& runtime, const std::string& path,
                                    std::string_view bytes, const ProgramOptions& options) {
  namespace fs = std::filesystem;
  const std::string name = path.empty() ? "(from memory)" : fs::path(path).filename();
  const opline_id model = opline_add_model(name.c_str(), "onnxruntime", runtime.version().c_str());
  opline_set_property(model, "timer", "dispatch hook");
  opline_set_property(model, "memory", "reused");
  opline_set_property(model, "threads",
                      options.threads > 0 ? std::to_string(options.threads).c_str() : "default");
  SessionSteps::Options steps{.model = model,
                              .runs_back_to_back = !options.profiles && !options.parallel};
  const Result<std::string> file = onnx::ReadWithoutWeights(path);
  const Result<std::string> skeleton = onnx::Skeleton(file ? *file : bytes);
  if (skeleton) {
    opline_attach_graph(model, OPLINE_GRAPH_ORIGINAL, "onnx", skeleton->data(), skeleton->size());
    steps.onnx_header = HeaderOf(*skeleton);
  } else if (!file && !path.empty()) {
    opline_warn(model, "the model could not be read a second time, so its layers are not known");
  } else {
    opline_warn(model, "the model is not in ONNX's own format, so its layers are not known");
  }
  return steps;
}

}  // namespace

const Status& ProgramRuntime::Hook() {
  std::call_once(once_, [&] {
    const Result<DispatchHook> hook = DispatchHook::Find(library_.segments().data());
    hooked_ = hook ? hook->Set(true) : hook.error();
    if (!hooked_) return;
    hook->FollowLoading();
    sees_workers_ = hook->sees_workers();
  });
  return hooked_;
}

ProgramSession::ProgramSession(ProgramRuntime& runtime, const std::string& path,
                               std::string_view bytes, ProgramOptions options,
                               const hook::LoadTimer* load)
    : options_(options),
      is_hooked_(runtime.Hook()),
      steps_(runtime, DescribeModel(runtime, path, bytes, options)),
      is_profiling_(options.profiles),
      sees_all_runs_(load != nullptr) {
  if (load != nullptr) load->Describe(steps_.model());
  if (is_hooked_ && !runtime.sees_workers() && options.threads != 1)
    opline_warn(steps_.model(), kUnknownPoolWarning);
  if (!options.parallel) steps_.on_other_thread = [this] { BeginAsyncRun(); };
  if (is_hooked_) return;
  opline_set_property(steps_.model(), "timer", "none");
  const std::string warning = "only whole runs were timed, because " + runtime.Hook().error().what +
                              "; 'opline run' can time steps with ONNX Runtime's built-in profiler";
  opline_warn(steps_.model(), warning.c_str());
}

ShapeUse ProgramSession::ChooseShapeUse(const hook::GivenInputs& inputs) {
  return is_hooked_ ? policy_.Choose(inputs, steps_) : ShapeUse::kNone;
}

// In parallel mode the graph is read inside the first run.
std::uint32_t ProgramSession::RunFlags() const {
  const bool reads_graph = is_hooked_ && options_.parallel && !steps_.has_run();
  return is_profiling_ || reads_graph ? OPLINE_RUN_SLOWED : 0;
}

ProgramSession::Run::Run(ProgramSession& session, const hook::GivenInputs& inputs)
    : session_(session),
      inputs_(inputs),
      use_(session.ChooseShapeUse(inputs)),
      watch_(session.steps_) {
  if (session.options_.parallel) session.steps_.BeginRunElsewhere();
  if (session.sizes_.IsNew(inputs.elements) && session.sees_all_runs_ && session.is_hooked_ &&
      !session.options_.parallel)
    watch_.FollowMemory();
  watch_.BeginRun(session.RunFlags(), use_, session.is_hooked_ && !session.options_.parallel);
  if (session.options_.parallel) BeginParallelRun();
}

void ProgramSession::Run::End(bool succeeded) {
  if (session_.options_.parallel) EndParallelRun();
  watch_.EndRun(succeeded, inputs_);
  if (!succeeded || watch_.shape_use() != use_) session_.policy_.Retry(use_);
  if (session_.options_.parallel) session_.steps_.EndRunElsewhere();
}

void ProgramSession::SubmitAsyncRun(const hook::GivenInputs& inputs) {
  if (const ShapeUse use = ChooseShapeUse(inputs); use > for_next_async_run_)
    for_next_async_run_ = use;
  sizes_.IsNew(inputs.elements);
  ++async_runs_;
  steps_.BeginRunElsewhere();
}

// Such a run counts from its first step: until then it only waits for a thread.
void ProgramSession::BeginAsyncRun() {
  if (async_runs_ == 0) return;
  g_async_watch = new Watch(steps_);
  g_async_watch->BeginRun(RunFlags(), for_next_async_run_.exchange(ShapeUse::kNone));
}

void ProgramSession::EndAsyncRun(const hook::GivenInputs& inputs, bool succeeded) {
  if (const std::unique_ptr<Watch> watch{std::exchange(g_async_watch, nullptr)}) {
    watch->EndRun(succeeded, inputs);
    if (!succeeded) policy_.Retry(watch->shape_use());
  } else if (succeeded && !options_.parallel && !has_missed_runs_.exchange(true)) {
    opline_warn(steps_.model(),
                "some asynchronous runs are left out, as their steps were not seen");
  }
  --async_runs_;
  steps_.EndRunElsewhere();
}

}  // namespace opline::onnxruntime
