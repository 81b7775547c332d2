#include "driver/run_model.h"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.h"
#include "base/proto.h"
#include "base/strings.h"
#include "collector/signals.h"
#include "driver/roof_for_run.h"
#include "driver/schedule.h"

namespace opline {
namespace {

class ModelRun {
 public:
  ModelRun(const RunOptions& options, OutputFile& file, Collector& collector,
           const OnProgress& on_progress)
      : options_(options), file_(file), collector_(collector), on_progress_(on_progress) {}

  Result<Status> Execute(PreparedModel& model) {
    const runner::LoadRequest& request = model.request;
    const Result<runner::Reply> loaded =
        model.Load(collector_, runner_, [&] { on_progress_({"loading the model"}); });
    Status outcome = loaded ? Measure(loaded->profiled_run_limit, loaded->threads) : loaded.error();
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
    if (loaded && started_) DescribeMachine(model, loaded->threads);
    collector_.Finish();
    OPLINE_TRY(collector_.CheckWritten());
    const recorder::Drain::Content content = collector_.drain().content();
    if (outcome && !content.has_good_run) return NothingRecorded(*model.context);
    // A crash in the very first run still has a step to name, but is not worth a user's recording.
    if (!started_ && !outcome && !(crashed && content.has_events)) return outcome.error();
    if ((started_ && content.has_good_run) || !file_.would_replace()) OPLINE_TRY(file_.Keep());
    return outcome;
  }

 private:
  Error NothingRecorded(const DriverContext& context) const {
    ByteStream recording = file_.ReadBack();
    const Result<Profile> profile = context.read_recording(recording);
    const bool has_cause = profile && !profile->warnings.empty();
    return {"the model ran, but no run was recorded" +
                (has_cause ? ": " + profile->warnings.front() : ""),
            "'opline doctor' checks what recording needs", Fault::kRuntime};
  }

  // Once the runner is gone, so that its threads are not in the way.
  void DescribeMachine(const PreparedModel& model, int threads) {
    Properties properties;
    if (const std::optional<Stats> probe = Summarize(probes_ns_))
      properties["speed_probe_ns"] = std::to_string(std::llround(probe->median));
    const std::string& backend = model.request.backend;
    if ((model.runtime().FindBackend(backend).value_or(Backend()).is_on_cpu() ||
         backend == model.runtime().run->backends.automatic) &&
        threads > 0 && StopSignals::count() == 0) {
      on_progress_({"measuring the machine"});
      collector_.drain().Flush();
      ByteStream recording = file_.ReadBack();
      const Result<Roof> roof = RoofForRun(threads, recording, *model.context);
      roof ? properties.merge(roof->ToProperties()) : Warn(roof.error().what, false);
    }
    for (const auto& [key, value] : properties)
      collector_.drain().Describe({.properties = {{0, key, value}}});
  }

  Status Measure(std::optional<std::int64_t> profiled_run_limit, int threads) {
    Schedule schedule({options_.runs, options_.warmup, profiled_run_limit, threads});
    // The built-in profiler's runs are recorded only when it is finished, so it gets to finish.
    patient_ = profiled_run_limit.has_value();
    Status status = RunBlocks(schedule, &Schedule::NextBlock);
    if (status && started_ && !patient_) status = SampleCode(schedule);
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
      const runner::RunRequest block{(schedule.*next)(), true};
      if (block.modes.empty()) break;
      OPLINE_LET(reply, runner_->Call(runner::kRun, proto::Encode(block),
                                      [&] { return Waiting(schedule); }));
      schedule.Add(block.modes, reply.runs);
      if (patient_) collector_.drain().Describe(DescribeMetered(block, reply));
      probes_ns_.push_back(static_cast<double>(reply.probe_ns));
      // The file is kept from the first counted run on, so that one is written at once.
      started_ ? collector_.drain().FlushIfDue(true) : collector_.drain().Flush();
      OPLINE_TRY(collector_.CheckWritten());
      started_ = started_ || (!patient_ && schedule.runs() > 0);
      if (started_ && collector_.drain().content().has_good_run) OPLINE_TRY(file_.Keep());
    }
    return {};
  }

  Status SampleCode(const Schedule& schedule) {
    if (options_.sample_hertz == 0 || StopSignals::count() > 0 ||
        !collector_.StartSampling(options_.sample_hertz))
      return {};
    const Nanos begin = MonotonicNow();
    collector_.drain().Describe({.only_samples_from_ns = begin.count()});
    for (std::size_t runs = 0; StopSignals::count() == 0;) {
      const runner::RunRequest block{schedule.NextSampledBlock(runs, MonotonicNow() - begin)};
      if (block.modes.empty()) break;
      OPLINE_TRY(
          runner_->Call(runner::kRun, proto::Encode(block), [&] { return Waiting(schedule); }));
      runs += block.modes.size();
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
  OutputFile& file_;
  Collector& collector_;
  const OnProgress& on_progress_;
  std::unique_ptr<RunnerProcess> runner_;
  bool started_ = false;  // A counted run is in the recording.
  bool patient_ = false;
  std::vector<double> probes_ns_;
  Nanos signalled_ = MonotonicNow();
};

}  // namespace

Result<Status> RunModel(const RunOptions& options, const DriverContext& context, OutputFile& file,
                        const OnProgress& on_progress) {
  OPLINE_LET(model, PreparedModel::From(options.setup, context));
  const StopSignals signals;
  OPLINE_LET(collector,
             Collector::Start(file.fd(), options.command, options.settings, options.tags));
  return ModelRun(options, file, *collector, on_progress).Execute(model);
}

}  // namespace opline
