#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/proto.h"

// The parts of onnx.proto that opline uses.
namespace opline::onnx {

// clang-format off
namespace model { enum : std::uint32_t { kIrVersion = 1, kGraph = 7, kOpset = 8, kFunction = 25 }; }
namespace opset { enum : std::uint32_t { kDomain = 1, kVersion = 2 }; }
namespace graph { enum : std::uint32_t {
  kNode = 1, kName = 2, kInitializer = 5, kInput = 11, kOutput = 12, kValueInfo = 13,
  kSparseInitializer = 15 }; }
namespace node { enum : std::uint32_t {
  kInput = 1, kOutput = 2, kName = 3, kOpType = 4, kAttribute = 5, kDomain = 7, kOverload = 8,
  kMetadata = 9 }; }
namespace attribute { enum : std::uint32_t {
  kName = 1, kFloat = 2, kInt = 3, kString = 4, kTensor = 5, kGraph = 6, kFloats = 7, kInts = 8,
  kStrings = 9, kType = 20, kReference = 21 }; }
namespace attribute_type { enum : std::uint32_t {
  kFloat = 1, kInt = 2, kString = 3, kGraph = 5, kFloats = 6, kInts = 7, kStrings = 8 }; }
namespace tensor { enum : std::uint32_t {
  kDims = 1, kDataType = 2, kFloatData = 4, kInt32Data = 5, kInt64Data = 7, kName = 8,
  kRawData = 9, kExternalData = 13 }; }
namespace entry { enum : std::uint32_t { kKey = 1, kValue = 2 }; }
namespace sparse_tensor { enum : std::uint32_t { kValues = 1, kDims = 3 }; }
namespace value_info { enum : std::uint32_t { kName = 1, kType = 2 }; }
namespace type { enum : std::uint32_t { kTensor = 1, kSequence = 4, kMap = 5, kOptional = 9 }; }
namespace container_type { enum : std::uint32_t { kElement = 1 }; }
namespace tensor_type { enum : std::uint32_t { kElementType = 1, kShape = 2 }; }
namespace shape { enum : std::uint32_t { kDimension = 1 }; }
namespace dimension { enum : std::uint32_t { kValue = 1, kName = 2 }; }
namespace function { enum : std::uint32_t {
  kName = 1, kInput = 4, kOutput = 5, kNode = 7, kDomain = 10, kDefaultAttribute = 11,
  kOverload = 13 }; }
// clang-format on

namespace attribute {
// Numbers or text, as opposed to a tensor or a graph.
constexpr bool HoldsValues(std::uint32_t tag) {
  return (tag >= kFloat && tag <= kString) || (tag >= kFloats && tag <= kStrings);
}
}  // namespace attribute

// Our own fields, in the copies of a model that we make.
inline constexpr std::uint32_t kWrittenNameField = 1000;  // Of a node that we renamed.
// Of an attribute whose value we left out, or of a tensor whose shape is not known.
inline constexpr std::uint32_t kOmittedField = 1001;
// Of a node, in place of its metadata, which is long and holds the author's paths.
inline constexpr std::uint32_t kModuleField = 1002, kModuleClassField = 1003, kSourceField = 1004;

inline constexpr int kMaxGraphDepth = 64;

// Indexed by TensorProto.DataType. ONNX Runtime's C API has the same numbers up to 23.
inline constexpr std::array<std::string_view, 29> kDataTypeNames = {"",
                                                                    "float32",
                                                                    "uint8",
                                                                    "int8",
                                                                    "uint16",
                                                                    "int16",
                                                                    "int32",
                                                                    "int64",
                                                                    "string",
                                                                    "bool",
                                                                    "float16",
                                                                    "float64",
                                                                    "uint32",
                                                                    "uint64",
                                                                    "complex64",
                                                                    "complex128",
                                                                    "bfloat16",
                                                                    "float8_e4m3fn",
                                                                    "float8_e4m3fnuz",
                                                                    "float8_e5m2",
                                                                    "float8_e5m2fnuz",
                                                                    "uint4",
                                                                    "int4",
                                                                    "float4_e2m1",
                                                                    "float8_e8m0",
                                                                    "uint2",
                                                                    "int2",
                                                                    "float6_e2m3",
                                                                    "float6_e3m2"};

constexpr std::string_view DataTypeName(std::uint64_t code) {
  return code < kDataTypeNames.size() ? kDataTypeNames[code] : "";
}

constexpr int DataTypeCode(std::string_view name) {
  for (std::size_t code = 0; code < kDataTypeNames.size(); ++code) {
    if (kDataTypeNames[code] == name) return static_cast<int>(code);
  }
  return 0;
}

// Steps through a message's fields without touching their contents.
// Malformed input throws protozero::exception.
class Field {
 public:
  explicit Field(std::string_view message) : rest_(proto::Reader(message)) {}

  bool Next() {
    const char* start = rest_.data().data();
    if (!rest_.next()) return false;
    value_ = rest_;
    rest_.skip();
    raw_ = {start, static_cast<std::size_t>(rest_.data().data() - start)};
    return true;
  }

  std::uint32_t tag() const { return value_.tag(); }
  // The whole field as it lies in the message, tag included.
  std::string_view raw() const { return raw_; }
  std::string_view Bytes() const {
    protozero::pbf_reader value = value_;
    return proto::View(value);
  }
  std::int64_t Int() const {
    protozero::pbf_reader value = value_;
    return static_cast<std::int64_t>(proto::Varint(value));
  }

  // A repeated number may come packed or one to a field.
  template <typename T>
  void AppendInts(std::vector<T>& values) const {
    if (!packed()) return values.push_back(static_cast<T>(Int()));
    for (const auto value : protozero::pbf_reader(value_).get_packed_int64()) {
      values.push_back(static_cast<T>(value));
    }
  }
  void AppendFloats(std::vector<double>& values) const {
    protozero::pbf_reader value = value_;
    if (packed()) {
      for (const float element : value.get_packed_float()) values.push_back(element);
    } else if (value.wire_type() == protozero::pbf_wire_type::fixed32) {
      values.push_back(value.get_float());
    }
  }

 private:
  bool packed() const { return value_.wire_type() == protozero::pbf_wire_type::length_delimited; }

  protozero::pbf_reader rest_;
  protozero::pbf_reader value_;
  std::string_view raw_;
};

// The last field with this tag, as Protocol Buffers has it; empty if there is none.
inline std::string_view FindBytes(std::string_view message, std::uint32_t tag) {
  std::string_view found;
  for (Field field(message); field.Next();) {
    if (field.tag() == tag) found = field.Bytes();
  }
  return found;
}

inline std::vector<std::string_view> FindAll(std::string_view message, std::uint32_t tag) {
  std::vector<std::string_view> found;
  for (Field field(message); field.Next();) {
    if (field.tag() == tag) found.push_back(field.Bytes());
  }
  return found;
}

// From IR version 4, an initializer that is also an input is only that input's default.
inline bool InputsOverrideInitializers(std::string_view model) {
  for (Field field(model); field.Next();) {
    if (field.tag() == model::kIrVersion) return field.Int() >= 4;
  }
  return false;
}

}  // namespace opline::onnx
