#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>

#include "base/result.h"
#include "kit/hook/input_shapes.h"
#include "kit/hook/library.h"
#include "kit/hook/memory_ledger.h"
#include "runtimes/onnxruntime/hook/patch.h"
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
  // Call it first. Only a session's first run with some shapes allocates each tensor by itself.
  void FollowMemory() { ledger_ = std::make_unique<hook::MemoryLedger>(); }
  void EndRun(bool succeeded, const hook::GivenInputs& inputs = {});
  ShapeUse shape_use() const { return use_; }
  // What a run that reads shapes has seen so far.
  std::vector<SeenStep> Seen() const { return session_.StepsIn(*reading_); }

  // These two are of the calling thread's innermost Watch. The ledger is mostly null.
  static bool IsTiming();
  static hook::MemoryLedger* Ledger();

 private:
  friend struct Dispatch;

  void BeginPendingRun();
  void ChoosePath() {
    is_plain_ = session_.model() != 0 && !reads_shapes_ && !pending_flags_ && !ledger_;
  }

  StepTable steps_;
  opline_id left_open_ = 0;    // A chained step that has returned.
  bool is_plain_ = false;      // It times steps, and does nothing else.
  bool reads_shapes_ = false;  // Into its own reading, or else into the shared one.
  ShapeUse use_ = ShapeUse::kNone;
  std::unique_ptr<ShapeReading> reading_;
  std::unique_ptr<hook::MemoryLedger> ledger_;
  std::optional<std::uint32_t> pending_flags_;
  SessionSteps& session_;
  Watch* outer_;
};

inline constexpr const char* kUnknownPoolWarning =
    "the thread pool of this build of ONNX Runtime is not known, so its workers are not timed";

class DispatchHook {
 public:
  // In the library that holds `address`.
  static Result<DispatchHook> Find(const void* address);

  // While it is off, a run executes none of our code.
  Status Set(bool on) const;
  // From now on, a SessionLoad has phases.
  void FollowLoading() const { Apply(for_loading_, true); }
  bool sees_workers() const { return sees_workers_; }

 private:
  explicit DispatchHook(const hook::Library& library) : library_(library) {}
  bool Apply(const Patches& patches, bool on) const;

  hook::Library library_;
  Patches for_runs_;
  Patches for_loading_;
  bool sees_workers_ = false;
};

}  // namespace opline::onnxruntime
