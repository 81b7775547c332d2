#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "hooks/onnxruntime/api.h"
#include "hooks/onnxruntime/step_table.h"
#include "hooks/onnxruntime/virtual_table.h"
#include "wire/onnxruntime/trace.h"

// ONNX Runtime launches every kernel through the virtual function LaunchKernelStep::Execute. The
// hook wraps it. That is a private interface: see self_check.h before trusting it.
namespace opline::ort {

// One execution of a step, noted for comparison with the built-in profiler.
struct Launch {
  const void* step;
  std::int64_t node_index;
  Nanos duration;
  std::optional<std::string> inline_name;  // If the object holds a short name where we expect one.
};

// The steps of one InferenceSession.
struct WatchedSession {
  opline_id model = 0;  // 0 records nothing.
  bool steps_have_names = false;
  StepTable steps;
  opline_id left_open = 0;       // A chained step that has returned.
  std::vector<Launch> launches;  // In order of ending, as the built-in profiler has them.
};

class DispatchHook {
 public:
  enum class Mode { kOff, kTime, kTimeAndNote };

  // One library in a process can be hooked.
  static Result<DispatchHook> Find(const Api& api);

  // With kOff the runtime runs none of our code.
  Status Set(Mode mode) const;

  // While it lives, the steps that this thread executes are those of `session`.
  class [[nodiscard]] Watch {
   public:
    explicit Watch(WatchedSession& session);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    WatchedSession* outer_;
  };

 private:
  explicit DispatchHook(void** slot) : patcher_(slot) {}
  TablePatcher patcher_;
};

// The spans of a trace that the launches correspond to, one for one, or how they differ.
Result<std::vector<TraceSpan>> MatchLaunches(const std::vector<Launch>& launches,
                                             const Trace& trace);

}  // namespace opline::ort
