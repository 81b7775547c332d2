#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "kit/hook/library.h"

namespace opline::llama {

using Handle = void*;

// Read it only if the library `has_known_tensors`.
struct Tensor {
  static constexpr std::int32_t kMustBeComputed = 16;
  static constexpr int kFloat = 0, kHalf = 1, kInt32 = 26;

  int type;
  Handle buffer;
  std::array<std::int64_t, 4> extents;  // The innermost first.
  std::array<std::size_t, 4> strides;
  int op;
  std::array<std::int32_t, 16> parameters;
  std::int32_t flags;
  std::array<const Tensor*, 10> sources;
  const Tensor* view_of;
  std::size_t view_offset;
  void* data;
};

// What a thread of the CPU backend is given with each node.
struct Worker {
  int position;
  int count;
  std::size_t scratch_size;
  void* scratch;
  Handle pool;
};

// A graph, by value. It has room for one that has grown.
struct GraphView {
  std::array<std::uint64_t, 32> words;
};

using Callback = bool(const Tensor* node, bool is_asking, void* user);

// One copy of libggml-base.
struct Api {
  // Empty if it is too old.
  static std::optional<Api> From(const hook::Library& library);
  // Builds a small graph through the library, and looks at it through `Tensor`.
  bool HasKnownTensors() const;

  std::span<const Tensor* const> Nodes(Handle graph) const {
    return {graph_nodes(graph), static_cast<std::size_t>(graph_n_nodes(graph))};
  }

  struct ContextOptions {
    std::size_t bytes;
    void* memory;
    bool no_data;
  };

  Handle (*init)(ContextOptions options);
  void (*free)(Handle context);
  const Tensor* (*new_tensor_2d)(Handle context, int type, std::int64_t width, std::int64_t rows);
  const Tensor* (*mul_mat)(Handle context, const Tensor* a, const Tensor* b);
  const Tensor* (*transpose)(Handle context, const Tensor* a);
  const char* (*get_name)(const Tensor* tensor);
  const char* (*op_desc)(const Tensor* tensor);
  const char* (*type_name)(int type);
  std::size_t (*row_size)(int type, std::int64_t elements);
  bool (*is_empty)(const Tensor* tensor);
  const Tensor** (*graph_nodes)(Handle graph);
  int (*graph_n_nodes)(Handle graph);
  const char* (*backend_name)(Handle backend);
  void (*backend_sched_set_eval_callback)(Handle scheduler, Callback* callback, void* user);
  // These may be null.
  GraphView (*graph_view)(Handle graph, int begin, int end);
  const char* (*version)();
  const Tensor* (*graph_get_tensor)(Handle graph, const char* name);
  int (*backend_buffer_get_usage)(Handle buffer);
  bool (*backend_buffer_is_host)(Handle buffer);
};

}  // namespace opline::llama
