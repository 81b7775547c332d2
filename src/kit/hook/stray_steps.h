#pragma once

#include <opline/opline.h>

#include <atomic>

// A runtime may gain an entry point that its hook does not know. Its steps then arrive outside any
// run, and must not vanish in silence.
namespace opline::hook {

// Lives while the calling thread is in a call of which the hook knows that it executes steps,
// whether or not that call is recorded: a run, or a load that folds constants.
class [[nodiscard]] KnownCall {
 public:
  KnownCall() { ++depth_; }
  KnownCall(const KnownCall&) = delete;
  ~KnownCall() { --depth_; }

  static bool IsOpen() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

// For a step that belongs to no recorded run. Each hook warns at most once.
inline void WarnOfStrayStep(const char* warning) {
  static constinit std::atomic_flag said;
  if (!KnownCall::IsOpen() && opline_is_recording() != 0 && !said.test_and_set())
    opline_warn(0, warning);
}

}  // namespace opline::hook
