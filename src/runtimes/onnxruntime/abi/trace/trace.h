#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_stream.h"
#include "base/result.h"
#include "base/tensor_type.h"

// The JSON file that ONNX Runtime's built-in profiler writes.
namespace opline::onnxruntime {

// The profiler stops here, and leaves no mark in the file.
inline constexpr std::size_t kProfilerEventLimit = 1'000'000;

// A node of the executed graph.
struct TraceNode {
  std::string name;
  std::string type;
  std::string backend;      // The execution provider, without "ExecutionProvider".
  std::int64_t index = -1;  // Restarts in each subgraph, and is not a position in any file.
  // Prepacked weights are missing from the inputs. An extent that changed between calls is unknown.
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
};

struct TraceSpan {
  static constexpr std::uint32_t kRun = UINT32_MAX;

  std::int64_t begin_ns;
  std::int64_t end_ns;
  std::uint32_t node;  // A position in Trace::nodes, or kRun.
  std::uint32_t thread;
  std::uint32_t file_order;  // Events are written as they end.
  std::uint32_t depth;       // How many spans of its thread enclose it.
};

inline constexpr const char* kQueuedKernelsDevice = "WebGPU";

// A shader that WebGPU's provider dispatched, and timed on the device.
struct TraceKernel {
  std::string name;
  std::int64_t begin_ns;  // By the host's clock, as nearly as the file tells.
  std::int64_t end_ns;
  std::size_t run;                  // A position in Trace::spans.
  std::optional<std::size_t> step;  // Likewise. Empty if several could have launched it.
};

struct Trace {
  // In order of first execution on each thread. A name met in two branches is two nodes.
  std::vector<TraceNode> nodes;
  // By thread, then by beginning, outer ones first. They nest strictly.
  std::vector<TraceSpan> spans;
  std::vector<TraceKernel> kernels;  // In order of their runs.
  std::size_t lost_kernels = 0;      // They fit no run.
  std::size_t impossible_times = 0;  // Events that are left out for it.
  std::size_t events = 0;
  bool cut_off = false;
};

// For a file as the runtime has just written it. It needs no shared library, as hooks use it.
Result<Trace> ReadTrace(ByteStream& given);
// What is missing from its totals, and what is not in the row that it belongs to.
std::vector<std::string> LossesOf(const Trace& trace);
std::optional<std::string> WarningOfKernelsWithoutSteps(const Trace& trace);
// From an event's `[{"float": [1, 16]}, ...]`.
std::vector<TensorType> ParseTypes(std::string_view json);

// Whether the provider's nodes return once their work is queued.
bool IsAsynchronous(std::string_view backend);
// Whether the node blocks until its device has caught up.
bool WaitsForDevice(const TraceNode& node);

}  // namespace opline::onnxruntime
