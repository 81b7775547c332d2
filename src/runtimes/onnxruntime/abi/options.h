#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace opline::onnxruntime {

// What the runner gets as LoadRequest::options.
struct RunnerOptions {
  std::optional<std::int32_t> optimization_level;  // A GraphOptimizationLevel.
  bool sleeps = false;                             // Idle workers do not spin.
  std::string save_to;                             // The optimized model, with its weights.
  static void Fields(auto& self, auto field) {
    field(1, self.optimization_level), field(2, self.sleeps), field(3, self.save_to);
  }
};

}  // namespace opline::onnxruntime
