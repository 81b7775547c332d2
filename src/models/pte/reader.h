#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "graph/graph.h"

// An ExecuTorch program. Each method is a subgraph, "forward" first. Each instruction is a layer,
// but a partition of XNNPACK's is opened up into its nodes, which get the names of ATen's
// operators.
namespace opline::pte {

inline constexpr const char* kFormatName = "pte";

// The attributes of its layers, which are all text.
inline constexpr const char* kInstruction = "instruction";
inline constexpr const char* kDelegate = "delegate";  // The id of its backend, if it has one.
inline constexpr const char* kDebugHandle = "debug_handle";
inline constexpr const char* kFusedActivation = "fused_activation";

inline constexpr std::string_view kXnnpackDelegate = "XnnpackBackend";

bool HasIdentifier(std::string_view bytes);
Result<Graph> ReadGraph(std::string_view file);

// A method as the runtime holds it, which has let go of the file's segments.
struct LoadedMethod {
  std::string_view program;  // The file's FlatBuffer.
  const void* plan;          // The method's table in that.
  // What PartitionTables gave for each of its delegates that is XNNPACK. With none, they stay
  // closed.
  std::span<const std::string> partitions;
};
Result<Graph> ReadMethod(const LoadedMethod& method);
// The part of a delegate's data that describes XNNPACK's graph. Empty if it is damaged.
std::string_view PartitionTables(std::string_view data);

// As NumPy spells it. Empty if it is unknown.
std::string_view ScalarTypeName(int number);

}  // namespace opline::pte
