#pragma once

#include <opline/opline.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kit/runner/generation.h"
#include "kit/runner/protocol.h"
#include "runtimes/onnxruntime/hook/dispatch_hook.h"
#include "runtimes/onnxruntime/runner/built_in_runs.h"
#include "runtimes/onnxruntime/runner/session.h"

namespace opline::onnxruntime {

// A model file, loaded and fed, whose runs are recorded: by the hook if there is one, and otherwise
// by the built-in profiler.
class ProfiledModel {
 public:
  static Result<ProfiledModel> Load(Runtime& runtime, const runner::LoadRequest& request,
                                    std::optional<DispatchHook> hook);

  // Runs the model once, uncounted, to learn its steps and their shapes.
  Status Calibrate();
  // How many runs the built-in profiler has room for, if it is the one in use.
  std::optional<std::int64_t> profiled_run_limit() const { return profiled_run_limit_; }

  // Returns the latency by the monotonic clock.
  Result<Nanos> Run(runner::RunMode mode);
  Result<std::vector<runner::Input>> Outputs();
  int threads() const { return threads_; }
  Nanos load_time() const { return load_time_; }
  // Records what the built-in profiler holds. Later runs are unprofiled.
  Status Finish();

 private:
  ProfiledModel(Session session, std::optional<DispatchHook> hook,
                std::unique_ptr<SessionSteps> steps)
      : session_(std::move(session)), hook_(std::move(hook)), steps_(std::move(steps)) {}
  Result<Nanos> Run(bool profiled, std::uint32_t flags);
  // The outputs are left for the caller to drop.
  Result<Nanos> RunOnce(bool profiled, std::uint32_t flags, const runner::Turn& turn);
  Status FeedInputs(runner::Turn turn);

  Session session_;
  std::optional<DispatchHook> hook_;
  std::unique_ptr<SessionSteps> steps_;
  std::vector<runner::Turn> turns_ = {{}};  // Without tokens, if it is no generation.
  std::vector<runner::Input> changing_;     // The inputs that a generation feeds anew.
  std::string backend_;
  int threads_ = 0;
  Nanos load_time_{};
  std::vector<FinishedRun> held_runs_;
  std::optional<std::int64_t> profiled_run_limit_;
};

}  // namespace opline::onnxruntime
