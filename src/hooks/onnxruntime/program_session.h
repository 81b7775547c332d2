#pragma once

#include <opline/opline.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "hooks/onnxruntime/dispatch_hook.h"
#include "hooks/onnxruntime/heap_plugs.h"
#include "hooks/onnxruntime/session_load.h"

namespace opline::ort {

// Records the runs that a program makes of one of its own sessions.
//
// The first run is also timed by the built-in profiler, which names the steps and checks the hook.
// Other runs wait for it, because that profiler cannot be ended while any is in progress.
class ProgramSession {
 public:
  // `end_profiling` calls the runtime's function of that name, and returns the file.
  ProgramSession(SessionLoad& load, std::function<std::string()> end_profiling);

  // Leave to start a run.
  struct Turn {
    bool is_first;
    bool is_async;
  };
  // Empty if it would have to wait and may not.
  std::optional<Turn> TakeTurn(bool is_async, bool may_wait = true);

  // Lives on the thread that calls Run, for the length of the call.
  class [[nodiscard]] Run {
   public:
    Run(ProgramSession& session, Turn turn, opline_id inputs);
    void End(bool succeeded);

   private:
    ProgramSession& session_;
    Turn turn_;
    std::optional<Watch> watch_;
  };

  // Call it on the thread that calls the program back, or on its own if the run did not start.
  void EndAsyncRun(Turn turn, opline_id inputs, bool succeeded);

  // If not, the program must not learn that the built-in profiler is on.
  bool program_profiles() const { return options_.profiles; }
  // The program has ended its own profiling.
  void ReadProgramsProfile(const std::string& path);
  // Before the runtime's session is destroyed, which would end the program's profiling too.
  void Close();
  // Without the hook, records the runs that our built-in profiler holds, and returns whether it
  // did.
  bool SaveHeldRuns();

 private:
  enum class Stage { kNew, kExclusive, kEnding, kRunning };

  void BeginAsyncRun();
  void EndTurn(Turn turn, bool succeeded);
  // Does nothing, and says so, if a run is in progress or the profiler is off.
  bool WhileIdle(const std::function<void()>& end_profiler);
  void EndOurProfiler();
  void Learn(const Result<Trace>& trace);
  std::uint32_t RunFlags() const { return profiling_ ? OPLINE_RUN_SLOWED : 0; }

  ProgramOptions options_;
  std::function<std::string()> end_profiling_;
  SessionLoad::Loaded loaded_;
  bool hooked_;
  SessionSteps steps_;
  Nanos created_ = MonotonicNow();
  std::atomic<bool> profiling_;
  std::atomic<int> async_runs_ = 0;
  std::vector<Launch> first_launches_;
  HeapPlugs heap_plugs_;

  // Guarded by the lock of turns.
  Stage stage_ = Stage::kNew;
  pid_t exclusive_in_ = 0;
  int in_progress_ = 0;
  bool is_crowded_ = false;  // A run gave up waiting. The next to start alone is the first.
  std::int64_t runs_ = 0;
  std::int64_t failed_runs_ = 0;
};

}  // namespace opline::ort
