#pragma once

#include "kit/hook/redirect.h"

namespace opline::llama {

// Makes runs of whisper.cpp's graphs. The redirects are ggml's.
void WatchWhisperGraphs(hook::Redirects& redirects);

}  // namespace opline::llama
