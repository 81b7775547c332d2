#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/tensor_type.h"
#include "runtimes/onnxruntime/abi/api.h"

namespace opline::onnxruntime {

// A tensor's type, held without the heap. Blocks that are allocated between a run's steps scatter
// the runtime's own, and that slows every later run of small operators.
struct ValueType {
  // Unknown for a value that is absent or no tensor.
  static ValueType Of(const Api& api, const OrtValue* value);
  static ValueType Of(const Api& api, const OrtTensorTypeAndShapeInfo* info);

  std::optional<std::span<const std::int64_t>> shape() const;
  const char* data_type() const;
  TensorType ToTensorType() const;
  // Makes unknown whatever differs.
  void KeepCommon(const ValueType& other);

  int element = 0;  // As ONNX numbers them.
  int rank = -1;    // Unknown too if there is no room for the extents.
  std::array<std::int64_t, 12> extents{};
};

}  // namespace opline::onnxruntime
