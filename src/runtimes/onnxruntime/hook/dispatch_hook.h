#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "kit/hook/library.h"
#include "runtimes/onnxruntime/hook/session_steps.h"

// ONNX Runtime launches every kernel through the virtual function LaunchKernelStep::Execute. The
// hook wraps it.
namespace opline::onnxruntime {

// While it lives, the steps that this thread executes are those of `session`.
class [[nodiscard]] Watch {
 public:
  explicit Watch(SessionSteps& session);
  Watch(const Watch&) = delete;
  ~Watch();

  // A session's graph is read at its first step. If that is to be on this thread, the run begins
  // only after it, so that the reading is no part of any time.
  void BeginRun(std::uint32_t flags, bool steps_run_here = true);
  // If the run has read shapes, they are described as those that `inputs` lead to.
  void EndRun(bool succeeded, opline_id inputs = 0);
  bool reads_shapes() const { return reads_shapes_; }

 private:
  friend struct Dispatch;

  void BeginPendingRun();
  void ChoosePath() { is_plain_ = session_.model() != 0 && !reads_shapes_ && !pending_flags_; }

  StepTable steps_;
  opline_id left_open_ = 0;  // A chained step that has returned.
  bool is_plain_ = false;    // It times steps, and does nothing else.
  bool reads_shapes_ = false;
  std::optional<std::uint32_t> pending_flags_;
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
  DispatchHook(const hook::Library& library, void** slot, void* execute, void* wrapper)
      : library_(library), slot_(slot), execute_(execute), wrapper_(wrapper) {}

  hook::Library library_;
  void** slot_;
  void* execute_;
  void* wrapper_;
};

}  // namespace opline::onnxruntime
