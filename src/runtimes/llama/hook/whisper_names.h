#pragma once

#include "runtimes/llama/hook/names.h"

// whisper.cpp names neither its weights nor its nodes, so they are told by their places in the
// graph. The labels are those of llama.cpp's weights. These need `ReadsTensors`.
namespace opline::llama {

GraphNames NameWhisperConvolutions(const Api& api, std::span<const Tensor* const> nodes);
// For the blocks of the encoder, or the whole decoder.
GraphNames NameWhisperBlocks(const Api& api, std::span<const Tensor* const> nodes);
// For the graph that makes the keys and values of the decoder's cross-attention.
GraphNames NameWhisperCross(const Api& api, std::span<const Tensor* const> nodes);

}  // namespace opline::llama
