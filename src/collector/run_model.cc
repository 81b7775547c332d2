#include "collector/run_model.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/proto.h"
#include "base/strings.h"
#include "collector/runner_process.h"
#include "collector/schedule.h"
#include "collector/signals.h"
#include "models/onnx/reader.h"
#include "wire/onnx/external_data.h"

namespace opline {
namespace {

namespace fs = std::filesystem;

Status CheckExternalData(const std::string& model) {
  OPLINE_LET(file, MapFile(model));
  for (const auto& [location, needed] : onnx::ExternalDataFiles(file.bytes())) {
    const fs::path path = fs::path(model).parent_path() / location;
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    if (!error && size >= needed) continue;
    return Error{fmt::format("the model keeps its weights in '{}', which is {}", path.string(),
                             error ? "missing" : "cut off"),
                 "copy that file, whole, along with the model"};
  }
  return {};
}

Result<std::string> ChooseBackend(std::string_view wanted, const runner::Reply& runtime) {
  const std::string lower = AsciiLower(wanted);
  for (const std::string& backend : runtime.backends) {
    if (IsOneOf(lower, {AsciiLower(backend), AsciiLower(backend) + "executionprovider"}))
      return backend;
  }
  return Error{
      fmt::format("this ONNX Runtime ({}) has no backend '{}'", runtime.runtime_version, wanted),
      fmt::format("give --backend one of {}, or load another build with --runtime-lib",
                  AsciiLower(Join(runtime.backends, ", ")))};
}

class ModelRun {
 public:
  ModelRun(const RunOptions& options, RecordingFile& file, Collector& collector,
           const std::function<void(const RunProgress&)>& on_progress)
      : options_(options), file_(file), collector_(collector), on_progress_(on_progress) {}

  Result<Status> Execute(const RuntimeLibrary& library, runner::LoadRequest request) {
    const Result<runner::Reply> loaded = Load(library, request);
    Status outcome = loaded ? Measure(loaded->profiled_run_limit) : loaded.error();
    if (runner_) runner_->Stop();
    const bool crashed = runner_ && runner_->crashed();
    if (!outcome && outcome.error().fault == Fault::kInterrupted && started_) {
      outcome = Status();
    } else if (!outcome) {
      Warn(outcome.error().what + (crashed && request.why_no_hook
                                       ? ", and its built-in profiler lost every run with it"
                                       : ""),
           true);
    }
    collector_.Finish();
    OPLINE_TRY(collector_.CheckWritten());
    // A crash in the very first run still has a step to name, but is not worth a user's recording.
    if (!started_ && !outcome && !(crashed && collector_.drain().has_events()))
      return outcome.error();
    if (started_ || !file_.would_replace()) OPLINE_TRY(file_.Keep());
    return outcome;
  }

 private:
  Status StartRunner(const RuntimeLibrary& library) {
    OPLINE_LET(runner, RunnerProcess::Start(library, &collector_));
    runner_ = std::move(runner);
    return {};
  }

  Result<runner::Reply> Load(const RuntimeLibrary& library, runner::LoadRequest& request) {
    OPLINE_TRY(StartRunner(library));
    OPLINE_LET(backend, ChooseBackend(options_.backend, runner_->runtime()));
    request.backend = backend;
    request.why_no_hook = options_.no_hook ? "--no-hook was given" : runner_->CheckHook();
    if (StopSignals::count() > 0) return Error{"interrupted", "", Fault::kInterrupted};
    if (runner_->crashed()) OPLINE_TRY(StartRunner(library));
    const auto load = [&] {
      return runner_->Call(runner::kLoad, proto::Encode(request), [&] {
        on_progress_({"loading the model"});
        return StopSignals::count() > 0;
      });
    };
    OPLINE_LET(reply, load());
    if (!reply.hook_mismatch) return reply;
    request.why_no_hook =
        "the dispatch hook failed its check on this model (" + *reply.hook_mismatch + ")";
    return load();
  }

  Status Measure(std::optional<std::int64_t> profiled_run_limit) {
    Schedule schedule({options_.runs, options_.warmup, profiled_run_limit});
    // The built-in profiler's runs are recorded only when it is finished, so it gets to finish.
    patient_ = profiled_run_limit.has_value();
    Status status = RunBlocks(schedule, &Schedule::NextBlock);
    const bool stopped = StopSignals::count() > 0;
    if (runner_->alive() && StopSignals::count() < 2) {
      OPLINE_TRY(runner_->Call(runner::kFinish, {}, [&] {
        on_progress_({"finishing"});
        return StopSignals::count() > 1;
      }));
      started_ = schedule.runs() > 0;
      if (status) status = RunBlocks(schedule, &Schedule::NextBaselineBlock);
    }
    if (stopped) Warn("stopped early by a signal, after " + Count(schedule.runs(), "run"), false);
    if (schedule.cut_short_by_limit()) {
      Warn("the built-in profiler has room for only " + Count(schedule.runs(), "run"), false);
    }
    collector_.drain().Describe({.properties = {{0, "warmup", std::to_string(schedule.warmup())}},
                                 .overhead = schedule.Overhead()});
    if (status && !started_) return Error{"interrupted", "", Fault::kInterrupted};
    return status;
  }

  Status RunBlocks(Schedule& schedule, std::vector<runner::RunMode> (Schedule::*next)() const) {
    while (StopSignals::count() == 0) {
      const runner::RunRequest block{(schedule.*next)()};
      if (block.modes.empty()) break;
      OPLINE_LET(reply, runner_->Call(runner::kRun, proto::Encode(block),
                                      [&] { return Waiting(schedule); }));
      schedule.Add(block.modes, reply.latencies_ns);
      // The file is kept from the first counted run on, so that one is written at once.
      started_ ? collector_.drain().FlushIfDue(true) : collector_.drain().Flush();
      OPLINE_TRY(collector_.CheckWritten());
      started_ = started_ || (!patient_ && schedule.runs() > 0);
      if (started_) OPLINE_TRY(file_.Keep());
    }
    return {};
  }

  // Returns whether to give up on the block. After a signal, a short one is left to finish.
  bool Waiting(const Schedule& schedule) {
    constexpr Nanos kGrace = std::chrono::milliseconds(500);
    if (StopSignals::count() == 0) {
      signalled_ = MonotonicNow();
      on_progress_({schedule.runs() == 0 ? "warming up" : Count(schedule.runs(), "run"),
                    schedule.Progress()});
      return false;
    }
    on_progress_({"stopping (Ctrl-C again to quit)"});
    return StopSignals::count() > 1 || (!patient_ && MonotonicNow() - signalled_ > kGrace);
  }

  void Warn(const std::string& message, bool data_lost) {
    collector_.drain().Describe({.warnings = {{0, message, data_lost}}});
  }

  const RunOptions& options_;
  RecordingFile& file_;
  Collector& collector_;
  const std::function<void(const RunProgress&)>& on_progress_;
  std::unique_ptr<RunnerProcess> runner_;
  bool started_ = false;  // A counted run is in the recording.
  bool patient_ = false;
  Nanos signalled_ = MonotonicNow();
};

}  // namespace

Result<Status> RunModel(const RunOptions& options, RecordingFile& file,
                        const std::function<void(const RunProgress&)>& on_progress) {
  OPLINE_LET(graph, onnx::ReadGraphFile(options.model));
  OPLINE_TRY(CheckExternalData(options.model));
  OPLINE_LET(inputs, MakeInputs(graph, options.inputs));
  OPLINE_LET(library, FindOnnxRuntime(options.runtime_library));

  const StopSignals signals;
  OPLINE_LET(scratch, TempDir::Create());
  OPLINE_LET(collector, Collector::Start(file.fd(), options.command_line, options.settings));
  collector->drain().Describe({.properties = {{0, "runtime_library", library.path}}});
  return ModelRun(options, file, *collector, on_progress)
      .Execute(library, {.model_path = fs::absolute(options.model),
                         .scratch_directory = scratch.path(),
                         .threads = options.threads,
                         .inputs = std::move(inputs)});
}

}  // namespace opline
