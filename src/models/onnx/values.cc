#include "models/onnx/values.h"

#include <cstring>

#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

template <typename T>
std::vector<double> RawValues(std::string_view raw) {
  std::vector<double> values;
  for (T value{}; raw.size() >= sizeof(T); raw.remove_prefix(sizeof(T))) {
    std::memcpy(&value, raw.data(), sizeof(T));
    values.push_back(static_cast<double>(value));
  }
  return values;
}

std::vector<double> RawValues(std::string_view raw, std::string_view type) {
  if (type == "float32") return RawValues<float>(raw);
  if (type == "float64") return RawValues<double>(raw);
  if (type == "int64") return RawValues<std::int64_t>(raw);
  if (type == "int32") return RawValues<std::int32_t>(raw);
  if (type == "int8") return RawValues<std::int8_t>(raw);
  if (type == "uint8" || type == "bool") return RawValues<std::uint8_t>(raw);
  return {};
}

void ReadShape(std::string_view message, Tensor& tensor) {
  Shape& extents = tensor.type.shape.emplace();
  tensor.extent_names.clear();
  for (const std::string_view axis : FindAll(message, shape::kDimension)) {
    extents.push_back(kUnknownExtent);
    tensor.extent_names.emplace_back(FindBytes(axis, dimension::kName));
    for (Field field(axis); field.Next();) {
      if (field.tag() == dimension::kValue) extents.back() = std::max(field.Int(), kUnknownExtent);
    }
  }
}

}  // namespace

Tensor ReadTensor(std::string_view message) {
  Tensor result{.is_initializer = true};
  Shape& extents = result.type.shape.emplace();
  std::vector<double> values;
  std::string_view raw;
  bool has_shape = true;
  for (Field field(message); field.Next();) {
    switch (field.tag()) {
      case tensor::kName:
        result.name = field.Bytes();
        break;
      case tensor::kDims:
        field.AppendInts(extents);
        break;
      case tensor::kDataType:
        result.type.data_type = DataTypeName(field.Int());
        break;
      case tensor::kFloatData:
        field.AppendFloats(values);
        break;
      case tensor::kInt32Data:
      case tensor::kInt64Data:
        field.AppendInts(values);
        break;
      case tensor::kRawData:
        raw = field.Bytes();
        break;
      case kOmittedField:
        has_shape = false;
        break;
      default:
        break;
    }
  }
  if (!has_shape) result.type.shape.reset();
  // Half-precision numbers are stored as their bit patterns.
  if (!has_shape || result.type.data_type.ends_with("float16")) return result;
  if (!raw.empty()) values = RawValues(raw, result.type.data_type);
  if (ElementCount(extents) == std::ssize(values)) result.values = std::move(values);
  return result;
}

void ReadDeclaredType(std::string_view message, Tensor& tensor) {
  for (Field kind(FindBytes(message, value_info::kType)); kind.Next();) {
    if (kind.tag() == type::kSequence) tensor.type.data_type = "sequence";
    if (kind.tag() == type::kMap) tensor.type.data_type = "map";
    if (kind.tag() == type::kOptional) tensor.type.data_type = "optional";
    if (kind.tag() != type::kTensor) continue;
    for (Field field(kind.Bytes()); field.Next();) {
      if (field.tag() == tensor_type::kElementType) {
        tensor.type.data_type = DataTypeName(field.Int());
      } else if (field.tag() == tensor_type::kShape) {
        ReadShape(field.Bytes(), tensor);
      }
    }
  }
}

AttributeValue ReadAttributeValue(std::string_view message, Graph& graph) {
  std::int64_t kind = 0;
  std::vector<std::int64_t> ints;
  std::vector<double> floats;
  std::vector<std::string> strings;
  for (Field field(message); field.Next();) {
    switch (field.tag()) {
      case kOmittedField:
        return std::monostate();
      case attribute::kTensor:
        return graph.tensors.Add(ReadTensor(field.Bytes()));
      case attribute::kType:
        kind = field.Int();
        break;
      case attribute::kInt:
      case attribute::kInts:
        field.AppendInts(ints);
        break;
      case attribute::kFloat:
      case attribute::kFloats:
        field.AppendFloats(floats);
        break;
      case attribute::kString:
      case attribute::kStrings:
        strings.emplace_back(field.Bytes());
        break;
      default:
        break;
    }
  }
  // A writer may leave out a value that equals the default of its type.
  switch (kind) {
    case attribute_type::kInt:
      return ints.empty() ? 0 : ints.back();
    case attribute_type::kFloat:
      return floats.empty() ? 0.0 : floats.back();
    case attribute_type::kString:
      return strings.empty() ? std::string() : strings.back();
    case attribute_type::kInts:
      return ints;
    case attribute_type::kFloats:
      return floats;
    case attribute_type::kStrings:
      return strings;
    default:
      return std::monostate();
  }
}

}  // namespace opline::onnx
