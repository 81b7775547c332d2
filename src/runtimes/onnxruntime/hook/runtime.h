#pragma once

#include <optional>

#include "runtimes/onnxruntime/hook/layout.h"

namespace opline::onnxruntime {

// One copy of ONNX Runtime in this process. It is never destroyed.
class Runtime {
 public:
  // Without the C API, steps can be timed but not described.
  explicit Runtime(std::optional<Api> api) : api_(std::move(api)) {}

  const Api& api() const { return api_.value(); }
  // Learnt from the first step that shows it. After a failure, the next session tries again.
  Result<Layout> LayoutAt(SafeReader& memory, Execution execution);

 private:
  std::optional<Api> api_;
  std::optional<Layout> layout_;
};

}  // namespace opline::onnxruntime
