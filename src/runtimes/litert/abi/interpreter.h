#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// The interpreter's C structs. Delegates that are built apart from the runtime rely on them too.
namespace opline::litert {

// TfLiteIntArray
struct Ints {
  std::span<const int> items() const { return {&size + 1, static_cast<std::size_t>(size)}; }

  int size;
};

// TfLiteTensor
struct LiveTensor {
  enum Allocation : int { kMapped = 1, kDynamic = 4, kComputedOnce = 5, kVariant = 7, kLast = 15 };

  // It is constant, or an operator allocates it. No delegate gives such a tensor.
  bool has_own_memory() const {
    return allocation == kMapped || allocation == kDynamic || allocation == kComputedOnce ||
           allocation == kVariant;
  }

  int type;
  char* data;
  const Ints* extents;  // May be null.
  float scale;
  std::int32_t zero_point;
  int allocation;
  std::size_t bytes;
  std::array<void*, 8> rest;
};

struct Context;

// TfLiteDelegate
struct Delegate {
  static constexpr std::int64_t kAllowsDynamicTensors = 1;

  void* data;
  int (*prepare)(Context* context, Delegate* delegate);
  std::array<void*, 3> for_buffers;
  std::int64_t flags;
  void* builder;
};

// TfLiteDelegateParams
struct Partition {
  Delegate* delegate;
  const Ints* operators;
};

// TfLiteNode: an operator, or a delegate's partition.
struct LiveNode {
  const Ints* inputs;
  const Ints* outputs;
  std::array<void*, 3> others;
  const Partition* partition;  // Only if it has a delegate.
  const void* custom_options;
  int custom_options_size;
  const Delegate* delegate;
};

// TfLiteRegistration. Each node has a copy of its own.
struct Registration {
  void* (*init)(Context* context, const char* options, std::size_t size);
  void* release;
  void* prepare;
  int (*invoke)(Context* context, LiveNode* node);
  void* profiling_text;
  std::int32_t code;
  const char* custom_name;
  int version;
  const void* opaque;  // If set, its functions are called instead. Their layout is private.
  std::array<void*, 2> rest;
};

// TfLiteContext, of one subgraph. Its functions work only while a delegate is being applied, but
// the addresses that they then have stay good.
struct Context {
  std::size_t tensor_count;
  int (*get_plan)(Context* context, const Ints** plan);
  LiveTensor* tensors;
  std::array<void*, 4> others;
  int (*get_node)(Context* context, int index, LiveNode** node, Registration** registration);
  int (*replace_nodes)(Context* context, Registration kernel, const Ints* nodes, Delegate* with);
  int threads;
  std::array<void*, 3> more;
  void* profiler;
  std::array<void*, 9> yet_more;
  int (*acquire)(Context* context, int subgraph, Context** its);
  int (*release)(Context* context, int subgraph);
};

}  // namespace opline::litert
