#pragma once

#include <array>
#include <cstdint>

// What is used of ExecuTorch's C++ classes. Each layout is checked before it is relied on.
namespace opline::executorch {

using ErrorCode = std::uint32_t;
inline constexpr ErrorCode kOk = 0;

inline constexpr const char* kExecute = "_ZN10executorch7runtime6Method7executeEv";
inline constexpr const char* kGetInput = "_ZNK10executorch7runtime6Method9get_inputEm";

// How a Method begins.
struct MethodHead {
  std::size_t chain;
  std::size_t instruction;  // The one that is to be executed next.
  const void* program;
  std::array<void*, 2> allocators;
  const void* plan;
  const void* event_tracer;
};

// How a Program begins.
struct ProgramHead {
  const char* tables;  // Its FlatBuffer.
  std::array<void*, 3> how_to_free;
  std::size_t size;
};

// How a TensorImpl begins.
struct TensorHead {
  const std::int32_t* sizes;
  const std::uint8_t* dim_order;
  const std::int32_t* strides;
  const void* data;
  std::int64_t rank;
};

struct EValue {
  static constexpr std::uint32_t kTensor = 1;

  const TensorHead* tensor;  // Or what else its tag says.
  std::uint32_t tag;
};

using GetValue = const EValue*(const void* method, std::size_t index);

}  // namespace opline::executorch
