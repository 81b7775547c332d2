#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "runtimes/cuda/abi/cupti.h"

namespace opline::cuda {

using OnCallback = void (*)(void* user, std::uint32_t domain, std::uint32_t id, const void* data);
using RequestBuffer = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
using TakeBuffer = void (*)(void* context, std::uint32_t stream, std::uint8_t* buffer,
                            std::size_t size, std::size_t valid);

// clang-format off
#define OPLINE_CUPTI_FUNCTIONS(X)                                                                  \
  X(cuptiActivityDisable, int(std::uint32_t kind))                                                 \
  X(cuptiActivityEnable, int(std::uint32_t kind))                                                  \
  X(cuptiActivityFlushAll, int(std::uint32_t flags))                                               \
  X(cuptiActivityGetNextRecord, int(std::uint8_t* buffer, std::size_t valid, std::uint8_t** next)) \
  X(cuptiActivityGetNumDroppedRecords, int(void* context, std::uint32_t stream, std::size_t*))     \
  X(cuptiActivityRegisterCallbacks, int(RequestBuffer, TakeBuffer))                                \
  X(cuptiEnableCallback, int(std::uint32_t on, void* subscriber, std::uint32_t, std::uint32_t))    \
  X(cuptiGetCallbackName, int(std::uint32_t domain, std::uint32_t id, const char** name))          \
  X(cuptiGetGraphId, int(void* graph, std::uint32_t* id))                                          \
  X(cuptiGetGraphNodeId, int(void* node, std::uint64_t* id))                                       \
  X(cuptiGetResultString, int(int result, const char** text))                                      \
  X(cuptiGetTimestamp, int(std::uint64_t* ns))                                                     \
  X(cuptiGetVersion, int(std::uint32_t* version))                                                  \
  X(cuptiSubscribe, int(void** subscriber, OnCallback, void* user))                                \
  X(cuptiUnsubscribe, int(void* subscriber))
// clang-format on

struct Cupti {
  // Takes the program's own copy, or else loads one. Returns what is wrong, if anything.
  std::string Bind();
  std::string TextOf(int result) const;

#define OPLINE_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  OPLINE_CUPTI_FUNCTIONS(OPLINE_DECLARE)
#undef OPLINE_DECLARE
};
extern constinit Cupti g_cupti;

}  // namespace opline::cuda
