#include "runtimes/onnxruntime/runner/profiled_model.h"

#include <opline/opline.hpp>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/strings.h"
#include "kit/runner/serve.h"
#include "models/onnx/bytes/ort_format.h"
#include "models/onnx/bytes/schema.h"
#include "models/onnx/bytes/skeleton.h"
#include "models/onnx/bytes/unique_names.h"
#include "runtimes/onnxruntime/abi/options.h"
#include "runtimes/onnxruntime/hook/executed_model.h"
#include "runtimes/onnxruntime/hook/load_hook.h"

namespace opline::onnxruntime {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t CountThreads() {
  std::error_code ignored;
  return std::distance(fs::directory_iterator("/proc/self/task", ignored), {});
}

Error Explain(const Error& error, const std::string& doing, const std::string& hint) {
  return {"ONNX Runtime could not " + doing + ": " + error.what, hint, error.fault};
}

std::string HowToLoad(const Error& error, const Api& api) {
  if (Contains(error.hint, "--custom-ops")) return error.hint;
  if (Contains(error.what, "is not a registered function/op"))
    return "if it is a custom operator, name its library with --custom-ops";
  return "check that it loads in this version (" + api.version + ") without opline";
}

// Steps down from the best set-up until the runtime accepts one, and leaves `options` as that.
Result<Session> CreateSession(const Api& api, SessionOptions& options, bool is_edited) {
  Result<Session> first = Session::Create(api, options);
  if (first) return first;
  // A provider that compiles parts of the graph cannot save it.
  if (!options.optimized_path.empty() && Contains(first.error().what, "compiled nodes")) {
    options.optimized_path.clear();
  } else if (!options.model_bytes.empty() && !is_edited) {
    options.model_bytes = {};  // Older versions find external data only beside a file.
  } else {
    return first;
  }
  Result<Session> next = CreateSession(api, options, is_edited);
  return next ? std::move(next) : std::move(first);
}

Result<std::string> AttachSkeleton(opline_id model, std::uint32_t role, std::string_view bytes) {
  OPLINE_LET(skeleton, onnx::Skeleton(bytes));
  opline_attach_graph(model, role, "onnx", skeleton.data(), skeleton.size());
  return skeleton;
}

// Empty if it could not be saved.
Result<std::string> AttachSavedGraph(opline_id model, const std::string& path) {
  if (path.empty()) {
    opline_warn(model,
                "the backend compiles parts of the model into single steps, and does not say which "
                "layers are in them");
    return std::string();
  }
  OPLINE_LET(saved, MapFile(path));
  return AttachSkeleton(model, OPLINE_GRAPH_EXECUTED, saved.bytes());
}

void DescribeSetUp(opline_id model, const runner::LoadRequest& request, std::ptrdiff_t threads) {
  if (!request.generation)
    opline_set_property(model, "inputs", runner::InputsText(request.inputs).c_str());
  if (threads > 0) opline_set_property(model, "threads", std::to_string(threads).c_str());
  opline_set_property(model, "timer", request.why_no_hook ? "built-in profiler" : "dispatch hook");
  opline_set_property(model, "memory", "reused");
  if (!request.why_no_hook) return;
  const std::string warning =
      "steps were timed by ONNX Runtime's built-in profiler, which adds "
      "microseconds to each, because " +
      *request.why_no_hook;
  opline_warn(model, warning.c_str());
}

}  // namespace

Result<ProfiledModel> ProfiledModel::Load(Runtime& runtime, const runner::LoadRequest& request,
                                          std::optional<DispatchHook> hook) {
  const Api& api = runtime.api();
  OPLINE_LET(own, runner::OptionsOf<RunnerOptions>(request));
  const bool is_edited = !request.edited_path.empty();
  OPLINE_LET(file, MapFile(is_edited ? request.edited_path : request.model_path));
  const bool is_ort_format = onnx::IsOrtFormat(file.bytes());
  const std::optional<onnx::RenamedModel> renamed =
      is_ort_format ? std::nullopt : onnx::WithUniqueNodeNames(file.bytes());
  const fs::path scratch = request.scratch_directory;
  SessionOptions options{.model_path = request.model_path,
                         .model_bytes = renamed ? renamed->bytes : (is_edited ? file.bytes() : ""),
                         .is_ort_format = is_ort_format,
                         .backend = request.backend,
                         .threads = request.threads,
                         .operator_libraries = request.operator_libraries,
                         .optimization_level = own.optimization_level,
                         .sleeps = own.sleeps,
                         .save_to = own.save_to,
                         .profile_prefix = hook ? "" : scratch / "profile",
                         .optimized_path = hook ? "" : scratch / "optimized.onnx"};
  const std::ptrdiff_t threads_before = CountThreads();
  if (hook) hook->FollowLoading();
  SessionLoad load;
  Result<Session> session = CreateSession(api, options, is_edited);
  const hook::LoadTimer& loading = load.Finish();
  if (!session) return Explain(session.error(), "load the model", HowToLoad(session.error(), api));

  const opline_id id = opline_add_model(fs::path(request.model_path).filename().c_str(),
                                        "onnxruntime", api.version.c_str());
  // Otherwise it has been made to save its graph too.
  if (hook) loading.Describe(id);
  OPLINE_LET(original,
             AttachSkeleton(id, OPLINE_GRAPH_ORIGINAL,
                            options.model_bytes.empty() ? file.bytes() : options.model_bytes));
  ProfiledModel model(
      std::move(*session), hook,
      std::make_unique<SessionSteps>(runtime, SessionSteps::Options{id, HeaderOf(original)}));
  model.backend_ = request.backend;
  if (request.generation) model.turns_ = runner::TurnsOf(*request.generation);
  // A device's driver starts threads of its own.
  const bool countable = request.threads == 0 && request.backend == "CPU";
  model.threads_ =
      countable ? static_cast<int>(CountThreads() - threads_before + 1) : request.threads;
  DescribeSetUp(id, request, model.threads_);
  model.load_time_ = loading.total();
  if (hook && !hook->sees_workers() && model.threads_ > 1) opline_warn(id, kUnknownPoolWarning);

  if (!hook) {
    OPLINE_LET(executed, AttachSavedGraph(id, options.optimized_path));
    const auto events = GuessEventsPerRun(
        onnx::FindBytes(executed.empty() ? original : executed, onnx::model::kGraph));
    model.profiled_run_limit_ =
        static_cast<std::int64_t>(kProfilerEventLimit) / events / std::ssize(model.turns_) - 2;
  }
  if (renamed && renamed->had_clashes) {
    opline_warn(id,
                "some nodes share a name, so ONNX Runtime refuses this file as it is; a copy "
                "with unique names was profiled");
  }
  OPLINE_TRY(model.session_.AddInputs(request.inputs));
  for (const runner::Input& input : request.inputs) {
    if (input.feed == runner::Feed::kSharedOutput) {
      model.session_.ShareBuffer(input.output, input.name);
    } else if (input.feed != runner::Feed::kUnchanged) {
      model.changing_.push_back(input);
    }
  }
  return model;
}

Status ProfiledModel::Calibrate() {
  OPLINE_TRY(Run(true, OPLINE_RUN_SETUP));
  const std::set<std::string> used = steps_->backends();
  if (!used.empty() && !used.contains(backend_))
    opline_warn(steps_->model(), ("the backend " + backend_ + " took none of the layers").c_str());
  // It is what was asked for, whatever other backends took the rest.
  opline_set_property(steps_->model(), "backend", backend_.c_str());
  return {};
}

Result<Nanos> ProfiledModel::Run(runner::RunMode mode) {
  if (mode == runner::RunMode::kUnprofiled) return Run(false, 0);
  return Run(true, mode == runner::RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0);
}

Result<Nanos> ProfiledModel::Run(bool profiled, std::uint32_t flags) {
  if (hook_) OPLINE_TRY(hook_->Set(profiled));
  Nanos total{};
  for (const runner::Turn& turn : turns_) {
    OPLINE_TRY(FeedInputs(turn));
    OPLINE_LET(latency, RunOnce(profiled, flags, turn));
    total += latency;
    for (const runner::Input& input : changing_) {
      if (input.feed == runner::Feed::kLastOutput ||
          (input.feed == runner::Feed::kFirstOutput && turn.context == 0))
        session_.FeedBack(input.output, input.name);
    }
    session_.DropOutputs();
  }
  return total;
}

Status ProfiledModel::FeedInputs(runner::Turn turn) {
  for (const runner::Input& first : changing_) {
    if (turn.context == 0) session_.RestoreInput(first.name);
    if (const std::optional<runner::Input> input = runner::InputFor(first, turn))
      OPLINE_TRY(session_.ReplaceInput(*input));
  }
  return {};
}

Result<Nanos> ProfiledModel::RunOnce(bool profiled, std::uint32_t flags, const runner::Turn& turn) {
  const bool hooked = profiled && hook_, generates = turn.tokens > 0;
  const hook::GivenInputs inputs =
      hooked && generates ? hook::DescribeInputs(session_.ShapesOfInputs()) : hook::GivenInputs();
  // Later runs have the same shapes as these.
  ShapeUse use = turn.context == 0 ? ShapeUse::kForSteps : ShapeUse::kForRun;
  if (flags != OPLINE_RUN_SETUP) use = ShapeUse::kNone;
  Watch watch(*steps_);
  if (hooked && use != ShapeUse::kNone && (turn.context == 0 || &turn == &turns_.back()))
    watch.FollowMemory();
  const Nanos begin = MonotonicNow();
  if (hooked) watch.BeginRun(flags, use);
  const Status ran = session_.Run();
  // A run that failed stays unfinished, so that it is not counted.
  if (hooked && ran) watch.EndRun(true, inputs);
  const Nanos latency = MonotonicNow() - begin;
  if (!ran) {
    session_.DropOutputs();
    return Explain({ran.error().what, "", Fault::kRuntime}, "run the model",
                   generates ? "if its context is too short, give fewer --prompt-tokens and "
                               "--decode-tokens; other inputs can be set with --dim or --input"
                             : "if the inputs do not suit it, change them with --shape, --dim or "
                               "--input NAME=FILE.npy");
  }
  if (profiled && !hook_)
    held_runs_.push_back(
        {begin, flags, generates ? opline_name(turn.tokens > 1 ? "prefill" : "decode") : 0});
  return latency;
}

Result<std::vector<runner::Input>> ProfiledModel::Outputs() {
  if (hook_) OPLINE_TRY(hook_->Set(false));
  OPLINE_TRY(FeedInputs(turns_.front()));
  OPLINE_TRY(session_.Run());
  std::vector<runner::Input> outputs;
  const Status read =
      session_.ReadOutputs([&](const char* name, const TensorType& type, const void* data) {
        runner::Input& output = outputs.emplace_back(runner::Input{name});
        const std::optional<double> bytes = BytesOf(type);
        if (!bytes || !type.shape) return;
        output = {name, type.data_type, *type.shape};
        if (*bytes > 0)
          output.data.assign(static_cast<const char*>(data), static_cast<std::size_t>(*bytes));
      });
  session_.DropOutputs();
  OPLINE_TRY(read);
  return outputs;
}

Status ProfiledModel::Finish() {
  if (held_runs_.empty()) return {};
  OPLINE_LET(trace, session_.EndProfiling());
  const std::size_t lost = held_runs_.size() - ReportRuns(steps_->model(), trace, held_runs_);
  held_runs_.clear();
  if (lost > 0) {
    const std::string warning =
        "the built-in profiler was full and kept nothing of the last " + Count(lost, "run");
    opline_warn(steps_->model(), warning.c_str());
  }
  return {};
}

}  // namespace opline::onnxruntime
