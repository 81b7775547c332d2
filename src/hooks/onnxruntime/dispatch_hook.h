#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "hooks/loader/library.h"
#include "hooks/onnxruntime/step_table.h"
#include "wire/onnxruntime/trace.h"

// ONNX Runtime launches every kernel through the virtual function LaunchKernelStep::Execute. The
// hook wraps it. That is a private interface, so a first run is compared with the built-in
// profiler.
namespace opline::ort {

// One execution of a step, noted for that comparison.
struct Launch {
  const void* step;
  std::int64_t node_index;
  Nanos duration;
};

// The steps of one InferenceSession. Any number of threads may run it.
class SessionSteps {
 public:
  // A `model` of 0 records nothing.
  explicit SessionSteps(opline_id model) : model_(model) {}
  SessionSteps(const SessionSteps&) = delete;
  ~SessionSteps();

  // These are called between runs. If `on_any_thread`, a new step on a thread with no Watch is
  // taken to be this session's, so only one session at a time may ask for that.
  void StartNoting(bool on_any_thread = false);
  // In order of ending, as the built-in profiler has them.
  std::vector<Launch> StopNoting();
  // The next step of its graph always follows at once, so one reading of the clock serves both.
  void SetChained(const void* step, bool chained);
  void StopRecording();

  opline_id IdOf(const void* step);

  // Called when a step comes up on a thread with no Watch. It may leave one there.
  std::function<void()> on_other_thread;

 private:
  friend class Watch;
  friend struct Dispatch;

  // All of it is guarded by the hook's lock.
  opline_id model_;
  bool noting_ = false;
  std::vector<Launch> launches_;
  std::vector<const void*> steps_;
  std::vector<StepTable> idle_tables_;
};

// While it lives, the steps that this thread executes are those of `session`.
class [[nodiscard]] Watch {
 public:
  explicit Watch(SessionSteps& session);
  Watch(const Watch&) = delete;
  ~Watch();

 private:
  friend struct Dispatch;

  StepTable steps_;
  opline_id left_open_ = 0;  // A chained step that has returned.
  bool is_plain_;            // It records, and notes nothing.
  bool records_;
  bool notes_;
  SessionSteps& session_;
  Watch* outer_;
};

class DispatchHook {
 public:
  // In the library that holds `address`.
  static Result<DispatchHook> Find(const void* address);

  // While it is off, the runtime runs none of our code.
  Status Set(bool on) const;

 private:
  DispatchHook(const hooks::Library& library, void** slot, void* execute, void* wrapper)
      : library_(library), slot_(slot), execute_(execute), wrapper_(wrapper) {}

  hooks::Library library_;
  void** slot_;
  void* execute_;
  void* wrapper_;
};

}  // namespace opline::ort
