#pragma once

#include "kit/hook/library.h"

namespace opline::llama {

// ggml's scheduler and its CPU backend, which give steps; llama.cpp, which gives runs; and
// whisper.cpp, which gives models.
void AttachGgml(const hook::Library& library);
void AttachLlama(const hook::Library& library);
void AttachWhisper(const hook::Library& library);

// For the runner.
struct Control {
  bool is_on = true;
  std::uint32_t run_flags = 0;
  const char* why_callback = nullptr;  // Set to time nodes by the scheduler's callback.
  std::uint32_t model = 0;             // Of the last run.
};
Control& ControlOfThisThread();

}  // namespace opline::llama
