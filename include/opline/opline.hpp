// C++17 scopes over opline.h. They end their run or step on every way out, exceptions included.
#ifndef OPLINE_OPLINE_HPP_
#define OPLINE_OPLINE_HPP_

#include <opline/opline.h>

namespace opline {

class [[nodiscard]] RunScope {
 public:
  explicit RunScope(opline_id model, opline_id phase = 0, uint32_t flags = 0) noexcept
      : model_(model) {
    opline_run_begin(model, phase, flags);
  }
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;
  ~RunScope() { opline_run_end(model_); }

 private:
  opline_id model_;
};

class [[nodiscard]] StepScope {
 public:
  explicit StepScope(opline_id step) noexcept : step_(step) { opline_step_begin(step); }
  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;
  ~StepScope() { opline_step_end(step_); }

  // Moves on to another step, with one reading of the clock instead of two.
  void Next(opline_id step) noexcept {
    opline_step_next(step);
    step_ = step;
  }

 private:
  opline_id step_;
};

}  // namespace opline

#endif  // OPLINE_OPLINE_HPP_
