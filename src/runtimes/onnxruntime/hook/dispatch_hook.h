#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "kit/hook/input_shapes.h"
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
  void BeginRun(std::uint32_t flags, ShapeUse use = ShapeUse::kNone, bool steps_run_here = true);
  void EndRun(bool succeeded, const hook::GivenInputs& inputs = {});
  ShapeUse shape_use() const { return use_; }
  // What a run that reads shapes has seen so far.
  std::vector<SeenStep> Seen() const { return session_.StepsIn(*reading_); }

 private:
  friend struct Dispatch;

  void BeginPendingRun();
  void ChoosePath() { is_plain_ = session_.model() != 0 && !reads_shapes_ && !pending_flags_; }

  StepTable steps_;
  opline_id left_open_ = 0;    // A chained step that has returned.
  bool is_plain_ = false;      // It times steps, and does nothing else.
  bool reads_shapes_ = false;  // Into its own reading, or else into the shared one.
  ShapeUse use_ = ShapeUse::kNone;
  std::unique_ptr<ShapeReading> reading_;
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
