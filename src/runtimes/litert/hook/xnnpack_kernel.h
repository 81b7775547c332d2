#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kit/hook/library.h"
#include "runtimes/litert/abi/interpreter.h"

namespace opline::litert {

inline constexpr std::string_view kXnnpackDelegate = "TfLiteXNNPackDelegate";

// The partitions that the library's XNNPACK makes from now on will read the clock around their
// operations, and will show us their interpreter.
void HookXnnpack(const hook::Library& library);

// While it lives, it is the profiler of a context, and hears of the operations that a partition has
// just run. The program's own profiler hears of them too. Its virtual functions are those of
// tflite::Profiler, in their order.
class [[nodiscard]] OperationList {
 public:
  explicit OperationList(Context& context);
  OperationList(const OperationList&) = delete;
  virtual ~OperationList();

  virtual std::uint32_t BeginEvent(const char*, int, std::int64_t, std::int64_t) { return 0; }
  virtual void EndEventWithNumbers(std::uint32_t, std::int64_t, std::int64_t) {}
  virtual void EndEvent(std::uint32_t) {}
  virtual void AddEvent(const char* tag, int type, std::uint64_t metric, std::int64_t first,
                        std::int64_t second);
  virtual void AddEventWithData(const char*, int, const void*) {}

  std::vector<std::string> names;
  std::vector<std::uint64_t> microseconds;

 private:
  Context& context_;
  void* programs_;
};

}  // namespace opline::litert
