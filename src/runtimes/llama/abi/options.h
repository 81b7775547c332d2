#pragma once

#include <cstdint>

namespace opline::llama {

// What the runner gets as LoadRequest::options.
struct RunnerOptions {
  std::int32_t prompt_tokens = 0;
  std::int32_t decode_tokens = 0;
  static void Fields(auto& self, auto field) {
    field(1, self.prompt_tokens), field(2, self.decode_tokens);
  }
};

}  // namespace opline::llama
