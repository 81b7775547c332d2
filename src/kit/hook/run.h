#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <utility>

namespace opline::hook {

// A run on the calling thread. Unless it is told that it succeeded it has failed, so the runtime's
// exceptions can pass through it.
class [[nodiscard]] Run {
 public:
  explicit Run(opline_id model, opline_id phase = 0, bool is_slowed = false) : model_(model) {
    opline_run_begin(model, phase, flags | (is_slowed ? OPLINE_RUN_SLOWED : 0));
  }
  Run(const Run&) = delete;
  ~Run() { succeeded ? opline_run_end(model_) : opline_run_fail(model_); }

  // For a runner that has the hook built in, and knows which runs are warm-up.
  static inline constinit std::uint32_t flags = 0;

  bool succeeded = false;

 private:
  opline_id model_;
};

// Steps that follow each other on one thread, with one reading of the clock between two.
class [[nodiscard]] StepChain {
 public:
  StepChain() = default;
  StepChain(const StepChain&) = delete;
  ~StepChain() { End(); }

  void Begin(opline_id step) {
    if (std::exchange(open_, step) != 0) return opline_step_next(step);
    opline_step_begin(step);
  }
  void End() {
    if (open_ != 0) opline_step_end(std::exchange(open_, 0));
  }

 private:
  opline_id open_ = 0;
};

// Gives a thread's variable a value for as long as it lives.
template <typename T>
class [[nodiscard]] Assigned {
 public:
  Assigned(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Assigned(const Assigned&) = delete;
  ~Assigned() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace opline::hook
