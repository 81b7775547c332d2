#pragma once

#include <cstdint>
#include <optional>

namespace opline::onnxruntime {

// What the runner gets as LoadRequest::options.
struct RunnerOptions {
  std::optional<std::int32_t> optimization_level;  // A GraphOptimizationLevel.
  static void Fields(auto& self, auto field) { field(1, self.optimization_level); }
};

}  // namespace opline::onnxruntime
