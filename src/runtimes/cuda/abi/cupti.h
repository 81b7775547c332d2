#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// What we use of CUPTI 12 and 13. Its records only grow at the end, so these are their beginnings.
// tests/programs/cuda/layout.cc checks all of it against CUPTI's own headers.
namespace opline::cuda {

inline constexpr const char* kInjectionVariable = "CUDA_INJECTION64_PATH";

// As cuptiGetVersion has them.
inline constexpr std::uint32_t kOldestVersion = 18, kFirstUnknownVersion = 140000;

inline constexpr int kSuccess = 0, kNoMoreRecords = 12, kHasSubscriber = 39;
inline constexpr std::uint32_t kDriverCalls = 1, kResources = 3;  // Domains of callbacks.
inline constexpr std::uint32_t kGraphDestroyed = 10, kNodeCreated = 13, kNodeCloned = 20;
inline constexpr std::uint32_t kForcedFlush = 1;
inline constexpr std::uint32_t kCopyKind = 1, kSetKind = 2, kDeviceKind = 8, kKernelKind = 10,
                               kPeerCopyKind = 22;
inline constexpr std::uint8_t kHostToDevice = 1, kDeviceToHost = 2, kHostToArray = 3,
                              kArrayToHost = 4;

struct KernelRecord {
  std::array<std::uint32_t, 4> before;
  std::uint64_t start, end, completed;
  std::uint32_t device, context, stream;
  std::array<std::uint32_t, 3> grid, block;
  std::array<std::uint32_t, 4> memory;
  std::uint32_t correlation;
  std::int64_t grid_id;
  const char* name;
  std::array<std::uint64_t, 4> between;
  std::uint64_t graph_node;
};

// Of a copy or a set.
struct TransferRecord {
  std::uint32_t kind;
  std::uint8_t direction;  // Only of a copy.
  std::uint64_t bytes, start, end;
  std::uint32_t device, context, stream, correlation;
  std::array<std::uint64_t, 2> between;
  std::uint64_t graph_node;
};

struct PeerCopyRecord {
  std::uint64_t before, bytes, start, end;
  std::uint32_t device, context, stream;
  std::array<std::uint32_t, 4> peers;
  std::uint32_t correlation;
  std::uint64_t between, graph_node;
};

struct DeviceRecord {
  std::uint64_t before, kilobytes_per_second;
  std::array<std::uint32_t, 5> memory;
  std::uint32_t kilohertz, copy_engines, processors;
  std::array<std::uint32_t, 14> limits;
  std::uint32_t major, minor, id;
  std::array<std::uint32_t, 5> between;
  const char* name;
};

struct CallData {
  std::uint32_t is_exit;
  const char* function;
  const void* parameters;
  const int* result;
  const char* symbol;
  void* context;
  std::uint32_t context_id;
  std::uint64_t* scratch;
  std::uint32_t correlation;
};

struct GraphData {
  void *graph, *original_graph, *node, *original_node;
};

struct ResourceData {
  void *context, *stream;
  const GraphData* graph;
};

}  // namespace opline::cuda
