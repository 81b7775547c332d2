#pragma once

#include <opline/opline.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "runtimes/onnxruntime/hook/dispatch_hook.h"
#include "runtimes/onnxruntime/hook/load_hook.h"
#include "runtimes/onnxruntime/hook/shape_policy.h"

namespace opline::onnxruntime {

// A copy of the runtime that someone else's program has loaded.
class ProgramRuntime : public Runtime {
 public:
  ProgramRuntime(const hook::Library& library, std::optional<Api> api, std::string version)
      : Runtime(std::move(api)), library_(library), version_(std::move(version)) {}

  const std::string& version() const { return version_; }
  // The first call puts it in place.
  const Status& Hook();
  bool sees_workers() const { return sees_workers_; }

 private:
  hook::Library library_;
  std::string version_;
  std::once_flag once_;
  Status hooked_;
  bool sees_workers_ = false;
};

// What the program chose. We change none of it.
struct ProgramOptions {
  bool profiles = false;
  bool parallel = false;
  int threads = 0;
};

// Records the runs that a program makes of one of its own sessions.
class ProgramSession {
 public:
  // The session was just made from the file or, if `path` is empty, from `bytes`. `load` is null
  // for one that was made earlier.
  ProgramSession(ProgramRuntime& runtime, const std::string& path, std::string_view bytes,
                 ProgramOptions options, const hook::LoadTimer* load);
  ProgramSession(const ProgramSession&) = delete;
  ~ProgramSession() { opline_remove_model(steps_.model()); }

  // Lives on the thread that calls Run, for the length of the call. It refers to `inputs`.
  class [[nodiscard]] Run {
   public:
    Run(ProgramSession& session, const hook::GivenInputs& inputs);
    void End(bool succeeded);

   private:
    ProgramSession& session_;
    const hook::GivenInputs& inputs_;
    ShapeUse use_;
    Watch watch_;
  };

  void SubmitAsyncRun(const hook::GivenInputs& inputs);
  // Call it on the thread that calls the program back, or on its own if the run did not start.
  void EndAsyncRun(const hook::GivenInputs& inputs, bool succeeded);

  // The program has ended its own profiling.
  void NoteEndOfProfiling() { is_profiling_ = false; }

 private:
  ShapeUse ChooseShapeUse(const hook::GivenInputs& inputs);
  void BeginAsyncRun();
  std::uint32_t RunFlags() const;

  const ProgramOptions options_;
  const bool is_hooked_;
  SessionSteps steps_;
  std::atomic<bool> is_profiling_;
  std::atomic<bool> has_missed_runs_ = false;
  std::atomic<int> async_runs_ = 0;
  std::atomic<ShapeUse> for_next_async_run_ = ShapeUse::kNone;
  const bool sees_all_runs_;
  ShapePolicy policy_;
  hook::SizeClasses sizes_;
};

}  // namespace opline::onnxruntime
