#pragma once

#include "models/model_format.h"

// What ExecuTorch's exporter saves beside a .pte on request: the author's graph in the Edge
// dialect. Each method is a subgraph, "forward" first. Nothing is unpickled.
namespace opline::etrecord {

// The attributes of its layers. The pieces of a decomposed operator share one handle, and so each
// lists all the instructions that any of them became.
inline constexpr const char* kDebugHandle = "debug_handle";  // Text.
inline constexpr const char* kKernelCalls = "kernel_calls";  // Integers, as is the next.
inline constexpr const char* kDelegateCalls = "delegate_calls";
inline constexpr const char* kTransposed = "transposed";  // Only such a convolution has it.

ModelFormat::Match Sniff(std::string_view bytes);
Result<Graph> ReadGraph(std::string_view bytes);

inline constexpr ModelFormat kFormat{.name = "etrecord",
                                     .title = "ETRecord",
                                     .extension = ".etrecord",
                                     .sniff = Sniff,
                                     .read_layers = ReadGraph};

}  // namespace opline::etrecord
