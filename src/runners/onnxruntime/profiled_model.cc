#include "runners/onnxruntime/profiled_model.h"

#include <opline/opline.hpp>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/strings.h"
#include "runners/serve.h"
#include "wire/onnx/schema.h"
#include "wire/onnx/unique_names.h"

namespace opline::ort {
namespace {

namespace fs = std::filesystem;

std::ptrdiff_t CountThreads() {
  std::error_code ignored;
  return std::distance(fs::directory_iterator("/proc/self/task", ignored), {});
}

Error Explain(const Error& error, const std::string& doing, const std::string& hint) {
  return {"ONNX Runtime could not " + doing + ": " + error.what, hint, error.fault};
}

// Steps down from the best set-up until the runtime accepts one, and leaves `options` as that.
Result<Session> CreateSession(const Api& api, SessionOptions& options, bool is_edited) {
  Result<Session> first = Session::Create(api, options);
  if (first) return first;
  // A provider that compiles parts of the graph cannot save it.
  if (Contains(first.error().what, "compiled nodes")) {
    options.optimized_path.clear();
  } else if (!options.model_bytes.empty() && !is_edited) {
    options.model_bytes = {};  // Older versions find external data only beside a file.
  } else {
    return first;
  }
  Result<Session> next = CreateSession(api, options, is_edited);
  return next ? std::move(next) : std::move(first);
}

void DescribeSetUp(opline_id model, const runner::LoadRequest& request, std::ptrdiff_t threads) {
  opline_set_property(model, "inputs", runner::InputsText(request.inputs).c_str());
  opline_set_property(model, "backend", request.backend.c_str());
  if (threads > 0) opline_set_property(model, "threads", std::to_string(threads).c_str());
  opline_set_property(model, "timer", request.why_no_hook ? "built-in profiler" : "dispatch hook");
  if (!request.why_no_hook) return;
  const std::string warning =
      "steps were timed by ONNX Runtime's built-in profiler, which adds "
      "microseconds to each, because " +
      *request.why_no_hook;
  opline_warn(model, warning.c_str());
}

}  // namespace

Result<ProfiledModel> ProfiledModel::Load(const Api& api, const runner::LoadRequest& request,
                                          std::optional<DispatchHook> hook) {
  const bool is_edited = !request.edited_path.empty();
  OPLINE_LET(file, MapFile(is_edited ? request.edited_path : request.model_path));
  const std::optional<onnx::RenamedModel> renamed = onnx::WithUniqueNodeNames(file.bytes());
  const fs::path scratch = request.scratch_directory;
  SessionOptions options{.model_path = request.model_path,
                         .model_bytes = renamed ? renamed->bytes : (is_edited ? file.bytes() : ""),
                         .backend = request.backend,
                         .threads = request.threads,
                         .optimization_level = request.optimization_level,
                         .profile_prefix = scratch / "profile",
                         .optimized_path = scratch / "optimized.onnx"};
  const std::ptrdiff_t threads_before = CountThreads();
  Result<Session> session = CreateSession(api, options, is_edited);
  if (!session) {
    return Explain(session.error(), "load the model",
                   "check that it loads in this version (" + api.version + ") without opline");
  }

  const opline_id id = opline_add_model(fs::path(request.model_path).filename().c_str(),
                                        "onnxruntime", api.version.c_str());
  ProfiledModel model(std::move(*session), hook, id);
  model.backend_ = request.backend;
  // A device's driver starts threads of its own.
  const bool countable = request.threads == 0 && request.backend == "CPU";
  model.threads_ =
      countable ? static_cast<int>(CountThreads() - threads_before + 1) : request.threads;
  DescribeSetUp(id, request, model.threads_);

  OPLINE_TRY(AttachGraph(id, OPLINE_GRAPH_ORIGINAL,
                         options.model_bytes.empty() ? file.bytes() : options.model_bytes));
  OPLINE_LET(executed, options.optimized_path.empty() ? MapFile(request.model_path)
                                                      : MapFile(options.optimized_path));
  if (options.optimized_path.empty()) {
    opline_warn(id,
                "the backend compiles parts of the model into single steps, and does not say which "
                "layers are in them");
  } else {
    OPLINE_TRY(AttachGraph(id, OPLINE_GRAPH_EXECUTED, executed.bytes()));
  }
  if (!hook) {
    const auto events = GuessEventsPerRun(onnx::FindBytes(executed.bytes(), onnx::model::kGraph));
    model.profiled_run_limit_ = static_cast<std::int64_t>(kProfilerEventLimit) / events - 2;
  }
  // Unlinked now, the saved weights need never be written back to disk while runs are timed.
  std::error_code ignored;
  fs::remove(scratch / "weights", ignored);
  if (renamed && renamed->had_clashes) {
    opline_warn(id,
                "some nodes share a name, so ONNX Runtime refuses this file as it is; a copy "
                "with unique names was profiled");
  }
  for (const runner::Input& input : request.inputs) {
    OPLINE_TRY(model.session_.AddInput(input.name, input.data_type, input.shape, input.data));
  }
  return model;
}

Result<ProfiledModel::Mismatch> ProfiledModel::Calibrate() {
  steps_->StartNoting();
  OPLINE_TRY(Run(true, OPLINE_RUN_SETUP));
  if (!hook_) return Mismatch();
  const std::vector<Launch> launches = steps_->StopNoting();
  Result<Mismatch> mismatch = LearnSteps(launches);
  heap_plugs_.Fill(launches.size());
  return mismatch;
}

Result<ProfiledModel::Mismatch> ProfiledModel::LearnSteps(const std::vector<Launch>& launches) {
  OPLINE_LET(trace, session_.EndProfiling());
  const Status described = DescribeSteps(model_, *steps_, launches, trace, true);
  if (!described) return Mismatch(described.error().what);
  const auto on_backend = [&](const TraceNode& node) { return node.backend == backend_; };
  if (!trace.nodes.empty() && std::none_of(trace.nodes.begin(), trace.nodes.end(), on_backend)) {
    opline_warn(model_, ("the backend " + backend_ + " took none of the layers").c_str());
  }
  return Mismatch();
}

Result<Nanos> ProfiledModel::Run(runner::RunMode mode) {
  if (mode == runner::RunMode::kUnprofiled) return Run(false, 0);
  return Run(true, mode == runner::RunMode::kWarmup ? OPLINE_RUN_WARMUP : 0);
}

Result<Nanos> ProfiledModel::Run(bool profiled, std::uint32_t flags) {
  const bool hooked = profiled && hook_;
  if (hook_) OPLINE_TRY(hook_->Set(profiled));
  const Watch watch(*steps_);
  const Nanos begin = MonotonicNow();
  if (hooked) opline_run_begin(model_, 0, flags);
  const Status ran = session_.Run();
  // A run that failed stays unfinished, so that it is not counted.
  if (hooked && ran) opline_run_end(model_);
  const Nanos latency = MonotonicNow() - begin;
  session_.DropOutputs();
  if (!ran) {
    return Explain({ran.error().what, "", Fault::kRuntime}, "run the model",
                   "if the inputs do not suit it, change them with --shape, --dim or "
                   "--input NAME=FILE.npy");
  }
  if (profiled && !hook_) held_runs_.push_back({begin, flags});
  return latency;
}

Result<std::vector<runner::Input>> ProfiledModel::Outputs() {
  if (hook_) OPLINE_TRY(hook_->Set(false));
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
  const std::size_t lost = held_runs_.size() - ReportRuns(model_, trace, held_runs_);
  held_runs_.clear();
  if (lost > 0) {
    const std::string warning =
        "the built-in profiler was full and kept nothing of the last " + Count(lost, "run");
    opline_warn(model_, warning.c_str());
  }
  return {};
}

}  // namespace opline::ort
