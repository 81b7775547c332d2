#pragma once

#include <array>
#include <atomic>

#include "kit/hook/input_shapes.h"
#include "runtimes/onnxruntime/hook/session_steps.h"

namespace opline::onnxruntime {

// Decides which of a program's runs read their shapes. Any thread may call it: a race costs one
// reading more or less.
class ShapePolicy {
 public:
  ShapeUse Choose(const hook::GivenInputs& inputs, const SessionSteps& steps);
  // For a run that was chosen and failed.
  void Retry(ShapeUse use);

 private:
  bool IsNew(std::uint64_t inputs, Nanos now);
  bool CanAfford(Nanos cost, Nanos now);

  std::atomic<std::uint64_t> last_ = 0;
  std::atomic<std::uint64_t> described_ = 0;
  std::atomic<int> descriptions_ = 0;
  std::atomic<bool> has_read_last_ = false;
  std::atomic<Nanos> paid_off_{};
  std::array<std::atomic<std::uint32_t>, 1024> read_{};  // Hashes of inputs.
};

}  // namespace opline::onnxruntime
