#include "runtimes/onnxruntime/hook/value_type.h"

#include "models/onnx/bytes/schema.h"

namespace opline::onnxruntime {
namespace {

// The C API took in the newest types in another order than ONNX.
int OnnxCodeOf(int element) {
  constexpr std::array kFrom24 = {"uint2", "int2", "float8_e8m0"};
  if (element < 24) return element;
  return element - 24 < std::ssize(kFrom24) ? onnx::DataTypeCode(kFrom24[element - 24]) : 0;
}

}  // namespace

ValueType ValueType::Of(const Api& api, const OrtValue* value) {
  int is_there = 0, is_tensor = 0;
  OrtTensorTypeAndShapeInfo* info = nullptr;
  if (value == nullptr || !api.Ok(api.HasValue(value, &is_there)) || is_there == 0 ||
      !api.Ok(api.IsTensor(value, &is_tensor)) || is_tensor == 0 ||
      !api.Ok(api.GetTensorTypeAndShape(value, &info)))
    return {};
  const ValueType type = Of(api, info);
  api.ReleaseTensorTypeAndShapeInfo(info);
  return type;
}

ValueType ValueType::Of(const Api& api, const OrtTensorTypeAndShapeInfo* info) {
  ValueType type;
  std::size_t rank = 0;
  if (api.Ok(api.GetTensorElementType(info, &type.element)) &&
      api.Ok(api.GetDimensionsCount(info, &rank)) && rank <= type.extents.size() &&
      api.Ok(api.GetDimensions(info, type.extents.data(), rank)))
    type.rank = static_cast<int>(rank);
  type.element = OnnxCodeOf(type.element);
  return type;
}

std::optional<std::span<const std::int64_t>> ValueType::shape() const {
  if (rank < 0) return std::nullopt;
  return std::span(extents).first(rank);
}

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
const char* ValueType::data_type() const { return onnx::DataTypeName(element).data(); }

TensorType ValueType::ToTensorType() const {
  TensorType type{data_type(), std::nullopt};
  if (rank >= 0) type.shape.emplace(extents.begin(), extents.begin() + rank);
  return type;
}

void ValueType::KeepCommon(const ValueType& other) {
  if (rank != other.rank) rank = -1;
  for (int axis = 0; axis < rank; ++axis) {
    if (extents[axis] != other.extents[axis]) extents[axis] = kUnknownExtent;
  }
}

}  // namespace opline::onnxruntime
