// A simulation of libcupti, on its real headers. It behaves as those say that CUPTI does.
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "simulation.h"

namespace {

struct Pending {
  std::vector<std::uint8_t> bytes;
  std::uint64_t end;
};

struct State {
  std::mutex mutex;
  CUpti_CallbackFunc subscriber = nullptr;
  std::set<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>> callbacks;
  std::set<CUpti_ActivityKind> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::vector<std::vector<Pending>> buffers{1};
  std::size_t records = 0, dropped = 0;
};
State& g_state = *new State();

constexpr std::size_t kRecordsInBuffer = 4, kFaultyRecord = 19;

CUpti_ActivityKind KindOf(const void* record) {
  return static_cast<const CUpti_Activity*>(record)->kind;
}

std::size_t SizeOf(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) return sizeof(Kernel);
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return sizeof(Copy);
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET) return sizeof(Set);
  return kind == CUPTI_ACTIVITY_KIND_DEVICE ? sizeof(Device) : sizeof(CUpti_ActivityAPI);
}

void EraseTimes(std::vector<std::uint8_t>& record) {
  std::memset(&record[offsetof(Kernel, start)], 0, 2 * sizeof(std::uint64_t));
}

void Deliver(std::vector<Pending>& records) {
  std::uint8_t* buffer = nullptr;
  std::size_t size = 0, most = 0, valid = 0;
  g_state.request(&buffer, &size, &most);
  for (auto& [bytes, end] : records) {
    if (end > TimeOfDay()) EraseTimes(bytes);
    std::memcpy(buffer + valid, bytes.data(), bytes.size());
    valid += bytes.size();
  }
  g_state.complete(nullptr, 0, buffer, size, valid);
}

}  // namespace

void SimulateCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(g_state.mutex);
  const CUpti_CallbackFunc subscriber = g_state.subscriber;
  if (subscriber == nullptr || !g_state.callbacks.contains({domain, id})) return;
  lock.unlock();
  subscriber(nullptr, domain, id, data);
}

void SimulateRecord(const void* record, std::size_t size, std::uint64_t end) {
  const std::scoped_lock lock(g_state.mutex);
  if (!g_state.kinds.contains(KindOf(record))) return;
  const auto* first = static_cast<const std::uint8_t*>(record);
  Pending pending{{first, first + size}, end};
  const bool is_faulty = ++g_state.records == kFaultyRecord;
  if (is_faulty && HasFault("dropped")) {
    ++g_state.dropped;
    return;
  }
  if (is_faulty && HasFault("zero times")) EraseTimes(pending.bytes);
  if (is_faulty && HasFault("cut off")) pending.bytes.resize(offsetof(Kernel, name));
  if (is_faulty && HasFault("unknown kind")) {
    g_state.buffers.back().push_back({std::vector<std::uint8_t>(sizeof(CUpti_ActivityAPI)), 0});
    g_state.buffers.back().back().bytes[0] = 250;
  }
  g_state.buffers.back().push_back(pending);
  if (is_faulty || g_state.buffers.back().size() == kRecordsInBuffer)
    g_state.buffers.emplace_back();
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUptiResult cuptiActivityFlushAll(std::uint32_t flag) {
  std::vector<std::vector<Pending>> ready;
  {
    const std::scoped_lock lock(g_state.mutex);
    std::erase_if(g_state.buffers, [&](const std::vector<Pending>& buffer) {
      for (const Pending& one : buffer) {
        if (one.end > TimeOfDay() && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) return false;
      }
      if (!buffer.empty()) ready.push_back(buffer);
      return true;
    });
    g_state.buffers.emplace_back();
  }
  for (std::vector<Pending>& buffer : ready) Deliver(buffer);
  return CUPTI_SUCCESS;
}

// Unlike CUPTI 12.1, it hands out a record that is cut off, which is the harder case.
CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t valid,
                                       CUpti_Activity** record) {
  std::uint8_t* next = *record == nullptr
                           ? buffer
                           : reinterpret_cast<std::uint8_t*>(*record) + SizeOf(KindOf(*record));
  if (next >= buffer + valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  const std::scoped_lock lock(g_state.mutex);
  *dropped = g_state.dropped;
  g_state.dropped = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(g_state.mutex);
  g_state.kinds.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::scoped_lock lock(g_state.mutex);
  g_state.kinds.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  g_state.request = request, g_state.complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback,
                           void* /*user*/) {
  const std::scoped_lock lock(g_state.mutex);
  if (g_state.subscriber != nullptr) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  g_state.subscriber = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  const std::scoped_lock lock(g_state.mutex);
  g_state.subscriber = nullptr;
  g_state.callbacks.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(std::uint32_t /*enable*/, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const std::scoped_lock lock(g_state.mutex);
  g_state.callbacks.insert({domain, id});
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, std::uint32_t id,
                                 const char** name) {
#define NAMED(function) \
  { CUPTI_DRIVER_TRACE_CBID_##function, #function }
  static const std::map<std::uint32_t, const char*> kNames = {
      NAMED(cuGraphInstantiateWithFlags), NAMED(cuGraphLaunch),   NAMED(cuLaunchKernel),
      NAMED(cuMemcpyDtoHAsync_v2),        NAMED(cuMemsetD8Async), NAMED(cuStreamSynchronize)};
  if (!kNames.contains(id)) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = kNames.at(id);
  return CUPTI_SUCCESS;
}

// The simulated driver's handles are their ids.
CUptiResult cuptiGetGraphNodeId(CUgraphNode node, std::uint64_t* id) {
  *id = reinterpret_cast<std::uint64_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphId(CUgraph graph, std::uint32_t* id) {
  *id = reinterpret_cast<std::uint64_t>(graph);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "a simulated error";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  *time = TimeOfDay();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = HasFault("later version") ? 140000 : CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
