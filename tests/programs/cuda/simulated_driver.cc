// A simulation of libcuda, for known_kernels.cc. A kernel takes as long as its argument says, and
// nothing is computed.
#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <thread>
#include <vector>

#include "simulation.h"

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr,
// readability-inconsistent-declaration-parameter-name)
struct CUstream_st {
  std::uint32_t id;
  std::uint64_t free_at = 0;
  std::uint64_t capturing_graph = 0;
};

namespace {

struct Work {
  CUpti_ActivityKind kind;
  std::uint64_t ns;
  std::uint64_t bytes = 0;
  std::uint32_t grid = 0, block = 0;
};

constexpr std::uint64_t kLaunchNs = 5000, kBytesPerNs = 10;

std::deque<CUstream_st> g_streams;
std::vector<std::vector<Work>> g_graphs(1);
std::uint32_t g_correlation = 0;
void* g_cupti = nullptr;

template <typename Function, typename... Arguments>
void Tell(const char* name, Arguments... arguments) {
  for (const char* file : {"libcupti.so.12", "libcupti.so.13"})
    g_cupti = g_cupti != nullptr ? g_cupti : dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  // The real CUPTI has no such function.
  if (void* function = g_cupti != nullptr ? dlsym(g_cupti, name) : nullptr)
    reinterpret_cast<Function*>(function)(arguments...);
}

CUresult Call(CUpti_CallbackId id, const void* parameters, const auto& work) {
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{.callbackSite = CUPTI_API_ENTER,
                          .functionParams = parameters,
                          .correlationId = ++g_correlation};
  Tell<decltype(SimulateCallback)>("SimulateCallback", CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  work(result);
  data.callbackSite = CUPTI_API_EXIT, data.functionReturnValue = &result;
  Tell<decltype(SimulateCallback)>("SimulateCallback", CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  return result;
}

void TellOfGraph(CUpti_CallbackId id, std::uint64_t graph, std::uint64_t index,
                 std::uint64_t original = 0) {
  CUpti_GraphData nodes{.graph = reinterpret_cast<CUgraph>(graph),
                        .node = reinterpret_cast<CUgraphNode>(graph << 32 | index),
                        .originalNode = reinterpret_cast<CUgraphNode>(original << 32 | index)};
  const CUpti_ResourceData data{.resourceDescriptor = &nodes};
  Tell<decltype(SimulateCallback)>("SimulateCallback", CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

template <typename Record>
void Finish(Record record, const Work& work, CUstream stream, std::uint64_t node) {
  record.kind = work.kind, record.streamId = stream->id;
  record.correlationId = g_correlation, record.graphNodeId = node;
  record.start = std::max(TimeOfDay() + kLaunchNs, stream->free_at);
  record.end = stream->free_at = record.start + work.ns;
  Tell<decltype(SimulateRecord)>("SimulateRecord", &record, sizeof(record), stream->free_at);
}

void Enqueue(const Work& work, CUstream stream, std::uint64_t node = 0) {
  if (const std::uint64_t graph = stream->capturing_graph; graph != 0) {
    g_graphs[graph].push_back(work);
    return TellOfGraph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph, g_graphs[graph].size() - 1);
  }
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET)
    return Finish(Set{.bytes = work.bytes}, work, stream, node);
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
    return Finish(Copy{.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, .bytes = work.bytes}, work,
                  stream, node);
  Finish(Kernel{.gridX = static_cast<int>(work.grid),
                .gridY = 1,
                .gridZ = 1,
                .blockX = static_cast<int>(work.block),
                .blockY = 1,
                .blockZ = 1,
                .name = "_Z4spinm"},
         work, stream, node);
}

void Drain(CUstream stream) {
  while (TimeOfDay() <= stream->free_at) std::this_thread::yield();
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) {
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH")) {
    const auto initialize =
        reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"));
    if (initialize() == 0) return CUDA_ERROR_UNKNOWN;
  }
  const Device device{.kind = CUPTI_ACTIVITY_KIND_DEVICE,
                      .globalMemoryBandwidth = 2'000'000'000,
                      .coreClockRate = 1'500'000,
                      .numMultiprocessors = 100,
                      .computeCapabilityMajor = 8,
                      .name = "Simulated GPU"};
  Tell<decltype(SimulateRecord)>("SimulateRecord", &device, sizeof(device), 0);
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* /*context*/, CUdevice /*device*/) {
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext /*context*/) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule* /*module*/, const void* /*image*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction* /*function*/, CUmodule /*module*/, const char* /*name*/) {
  return CUDA_SUCCESS;
}
CUresult cuMemAlloc(CUdeviceptr* /*address*/, std::size_t /*bytes*/) { return CUDA_SUCCESS; }

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  *stream = &g_streams.emplace_back(static_cast<std::uint32_t>(g_streams.size() + 1));
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Call(CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, &stream,
              [&](CUresult& /*result*/) { Drain(stream); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned /*y*/, unsigned /*z*/,
                        unsigned block, unsigned /*block_y*/, unsigned /*block_z*/,
                        unsigned /*shared*/, CUstream stream, void** arguments, void** /*extra*/) {
  return Call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &function, [&](CUresult& result) {
    if (grid == 0) result = CUDA_ERROR_INVALID_VALUE;
    if (grid != 0)
      Enqueue({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, *static_cast<std::uint64_t*>(arguments[0]), 0,
               grid, block},
              stream);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char /*value*/, std::size_t bytes,
                         CUstream stream) {
  return Call(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, &address, [&](CUresult& /*result*/) {
    Enqueue({CUPTI_ACTIVITY_KIND_MEMSET, kLaunchNs, bytes}, stream);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr /*from*/, std::size_t bytes, CUstream stream) {
  return Call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2, &to, [&](CUresult& /*result*/) {
    Enqueue({CUPTI_ACTIVITY_KIND_MEMCPY, bytes / kBytesPerNs + 1, bytes}, stream);
    Drain(stream);
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  stream->capturing_graph = g_graphs.size();
  g_graphs.emplace_back();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = reinterpret_cast<CUgraph>(stream->capturing_graph);
  stream->capturing_graph = 0;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  const cuGraphInstantiateWithFlags_params parameters{executable, graph, flags};
  return Call(CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters,
              [&](CUresult& /*result*/) {
                const std::uint64_t original = reinterpret_cast<std::uint64_t>(graph),
                                    clone = g_graphs.size();
                g_graphs.push_back(std::vector(g_graphs[original]));
                for (std::size_t i = 0; i < g_graphs[clone].size(); ++i) {
                  TellOfGraph(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, clone, i);
                  TellOfGraph(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, clone, i, original);
                }
                *executable = reinterpret_cast<CUgraphExec>(clone);
              });
}

CUresult cuGraphDestroy(CUgraph graph) {
  TellOfGraph(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, reinterpret_cast<std::uint64_t>(graph),
              0);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  const cuGraphLaunch_params parameters{executable, stream};
  return Call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &parameters, [&](CUresult& /*result*/) {
    const auto graph = reinterpret_cast<std::uint64_t>(executable);
    for (std::size_t i = 0; i < g_graphs[graph].size(); ++i)
      Enqueue(g_graphs[graph][i], stream, graph << 32 | i);
  });
}
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr,
// readability-inconsistent-declaration-parameter-name)
