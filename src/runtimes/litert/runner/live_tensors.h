#pragma once

#include <optional>
#include <span>

#include "base/tensor_type.h"
#include "runtimes/litert/runner/api.h"

namespace opline::litert {

// TfLiteTensor, which delegates that are built apart from the runtime rely on too.
struct LiveTensor {
  enum Allocation : int { kMapped = 1, kDynamic = 4, kComputedOnce = 5, kVariant = 7, kLast = 15 };

  std::optional<Shape> shape() const;
  // It is constant, or an operator allocates it. No delegate gives such a tensor.
  bool has_own_memory() const {
    return allocation == kMapped || allocation == kDynamic || allocation == kComputedOnce ||
           allocation == kVariant;
  }

  int type;
  const char* data;
  const int* rank_and_extents;
  float scale;
  std::int32_t zero_point;
  int allocation;
  std::size_t bytes;
  std::array<void*, 8> rest;
};

// The interpreter's own tensors of one subgraph. A compiled model tells nothing of them, so this is
// a delegate that takes no operator, and keeps the context that it is shown.
class LiveTensors {
 public:
  explicit LiveTensors(const Api& api) : api_(api) {}
  LiveTensors(const LiveTensors&) = delete;

  // For the next model that is compiled in the environment. This must outlive that model.
  Status Watch(Handle environment, int subgraph);
  // Once it is compiled.
  Status Check() const;
  // By their positions in the file, and then the interpreter's own. Allocating may move them.
  std::span<const LiveTensor> all() const;

 private:
  struct Context;
  // TfLiteDelegate
  struct Delegate {
    LiveTensors* self;
    int (*prepare)(Context* context, Delegate* delegate);
    std::array<void*, 3> for_buffers;
    std::int64_t flags;
    void* builder;
  };

  static int Prepare(Context* context, Delegate* delegate);

  const Api& api_;
  int subgraph_ = 0;
  Delegate delegate_{};
  Context* context_ = nullptr;
};

}  // namespace opline::litert
