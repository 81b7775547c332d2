// It compiles only if the hook's idea of CUPTI agrees with CUPTI's own headers.
#include "records.h"
#include "runtimes/cuda/abi/cupti.h"

using namespace opline::cuda;

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): they name members.
#define SAME(Ours, ours, Theirs, theirs)                            \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

static_assert(offsetof(KernelRecord, grid) == offsetof(Kernel, gridX));
static_assert(offsetof(KernelRecord, block) == offsetof(Kernel, blockX));
SAME(KernelRecord, start, Kernel, start);
SAME(KernelRecord, end, Kernel, end);
SAME(KernelRecord, device, Kernel, deviceId);
SAME(KernelRecord, stream, Kernel, streamId);
SAME(KernelRecord, correlation, Kernel, correlationId);
SAME(KernelRecord, graph_node, Kernel, graphNodeId);
SAME(KernelRecord, name, Kernel, name);
static_assert(sizeof(KernelRecord) <= sizeof(Kernel));

SAME(TransferRecord, start, Copy, start);
SAME(TransferRecord, end, Copy, end);
SAME(TransferRecord, device, Copy, deviceId);
SAME(TransferRecord, stream, Copy, streamId);
SAME(TransferRecord, correlation, Copy, correlationId);
SAME(TransferRecord, graph_node, Copy, graphNodeId);
SAME(TransferRecord, kind, Copy, kind);
SAME(TransferRecord, bytes, Copy, bytes);
SAME(TransferRecord, direction, Copy, copyKind);
static_assert(sizeof(TransferRecord) <= sizeof(Copy));

SAME(TransferRecord, start, Set, start);
SAME(TransferRecord, end, Set, end);
SAME(TransferRecord, device, Set, deviceId);
SAME(TransferRecord, stream, Set, streamId);
SAME(TransferRecord, correlation, Set, correlationId);
SAME(TransferRecord, graph_node, Set, graphNodeId);
SAME(TransferRecord, kind, Set, kind);
SAME(TransferRecord, bytes, Set, bytes);
static_assert(sizeof(TransferRecord) <= sizeof(Set));

SAME(PeerCopyRecord, start, PeerCopy, start);
SAME(PeerCopyRecord, end, PeerCopy, end);
SAME(PeerCopyRecord, device, PeerCopy, deviceId);
SAME(PeerCopyRecord, stream, PeerCopy, streamId);
SAME(PeerCopyRecord, correlation, PeerCopy, correlationId);
SAME(PeerCopyRecord, graph_node, PeerCopy, graphNodeId);
SAME(PeerCopyRecord, bytes, PeerCopy, bytes);
static_assert(sizeof(PeerCopyRecord) <= sizeof(PeerCopy));

SAME(DeviceRecord, kilobytes_per_second, Device, globalMemoryBandwidth);
SAME(DeviceRecord, kilohertz, Device, coreClockRate);
SAME(DeviceRecord, processors, Device, numMultiprocessors);
SAME(DeviceRecord, major, Device, computeCapabilityMajor);
SAME(DeviceRecord, minor, Device, computeCapabilityMinor);
SAME(DeviceRecord, id, Device, id);
SAME(DeviceRecord, name, Device, name);
static_assert(sizeof(DeviceRecord) <= sizeof(Device));

SAME(CallData, is_exit, CUpti_CallbackData, callbackSite);
SAME(CallData, parameters, CUpti_CallbackData, functionParams);
SAME(CallData, result, CUpti_CallbackData, functionReturnValue);
SAME(CallData, correlation, CUpti_CallbackData, correlationId);
static_assert(sizeof(CallData) <= sizeof(CUpti_CallbackData));

SAME(GraphData, graph, CUpti_GraphData, graph);
SAME(GraphData, node, CUpti_GraphData, node);
SAME(GraphData, original_node, CUpti_GraphData, originalNode);
static_assert(sizeof(GraphData) <= sizeof(CUpti_GraphData));

SAME(ResourceData, graph, CUpti_ResourceData, resourceDescriptor);
static_assert(sizeof(ResourceData) <= sizeof(CUpti_ResourceData));

// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

static_assert(CUPTI_API_VERSION >= kOldestVersion && CUPTI_API_VERSION < kFirstUnknownVersion);
static_assert(0 == CUPTI_API_ENTER);
static_assert(kSuccess == CUPTI_SUCCESS);
static_assert(kNoMoreRecords == CUPTI_ERROR_MAX_LIMIT_REACHED);
static_assert(kHasSubscriber == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
static_assert(kDriverCalls == CUPTI_CB_DOMAIN_DRIVER_API);
static_assert(kResources == CUPTI_CB_DOMAIN_RESOURCE);
static_assert(kGraphDestroyed == CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING);
static_assert(kNodeCreated == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
static_assert(kNodeCloned == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
static_assert(kForcedFlush == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
static_assert(kCopyKind == CUPTI_ACTIVITY_KIND_MEMCPY);
static_assert(kSetKind == CUPTI_ACTIVITY_KIND_MEMSET);
static_assert(kDeviceKind == CUPTI_ACTIVITY_KIND_DEVICE);
static_assert(kKernelKind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
static_assert(kPeerCopyKind == CUPTI_ACTIVITY_KIND_MEMCPY2);
static_assert(kHostToDevice == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
static_assert(kDeviceToHost == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
static_assert(kHostToArray == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
static_assert(kArrayToHost == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
static_assert(offsetof(cuGraphLaunch_params, hGraph) == 0);
static_assert(offsetof(cuGraphInstantiateWithFlags_params, phGraphExec) == 0);
static_assert(offsetof(cuGraphInstantiateWithParams_params, phGraphExec) == 0);
