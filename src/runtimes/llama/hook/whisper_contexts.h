#pragma once

#include <optional>

#include "kit/hook/redirect.h"
#include "runtimes/llama/hook/abi.h"

// Knows which of ggml's schedulers are whisper.cpp's, and for which model. Their graphs do not
// tell: other programs have inputs of the same names.
namespace opline::llama {

// Keys for FindModel.
struct WhisperModels {
  const void* encoder;
  const void* decoder;
};

std::optional<WhisperModels> WhisperModelsOf(Handle scheduler);
// The redirects are ggml's.
void WatchNewSchedulers(hook::Redirects& redirects);

}  // namespace opline::llama
