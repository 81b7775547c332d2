#include "models/onnx/bytes/ort_format.h"

#include <map>

#include "models/flatbuffer.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

// The numbers of ort.fbs that we use.
// clang-format off
namespace ort_session { enum : int { kModel = 1 }; }
namespace ort_model { enum : int { kIrVersion, kOpsets, kGraph = 7 }; }
namespace ort_opset { enum : int { kDomain, kVersion }; }
namespace ort_graph { enum : int {
  kInitializers, kValues, kNodes, kInputs = 5, kOutputs, kSparseInitializers }; }
namespace ort_node { enum : int {
  kName, kDomain = 2, kOpType = 5, kInputs = 8, kOutputs, kAttributes }; }
namespace ort_attribute { enum : int {
  kName, kType = 2, kFloat, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings }; }
namespace ort_tensor { enum : int { kName, kDims = 2, kDataType, kRawData }; }
namespace ort_sparse_tensor { enum : int { kValues, kDims = 2 }; }
namespace ort_value { enum : int { kName, kType = 2 }; }
namespace ort_type { enum : int { kKind = 1, kValue }; }
namespace ort_kind { enum : int { kTensor = 1, kSequence, kMap }; }
namespace ort_tensor_type { enum : int { kElementType, kShape }; }
namespace ort_dimension { enum : int { kKind, kValue, kName }; }
// clang-format on

constexpr std::size_t kMostRawBytes = 256;
constexpr int kFixedDimension = 1, kNamedDimension = 2;

class OrtConverter {
 public:
  explicit OrtConverter(std::string_view bytes) : file_(bytes) {}

  std::string Model() {
    const flat::Table table = file_.Child(file_.Root(), ort_session::kModel);
    const flat::Table main = file_.Child(table, ort_model::kGraph);
    const std::vector<flat::Table> opsets = file_.Children(table, ort_model::kOpsets);
    flat::File::Require(main != nullptr && !opsets.empty());
    std::string out;
    Writer writer(out);
    writer.add_int64(model::kIrVersion, file_.Scalar<std::int64_t>(table, ort_model::kIrVersion));
    for (const flat::Table one : opsets) {
      std::string opset;
      Writer(opset).add_string(opset::kDomain, file_.Text(one, ort_opset::kDomain));
      Writer(opset).add_int64(opset::kVersion,
                              file_.Scalar<std::int64_t>(one, ort_opset::kVersion));
      writer.add_message(model::kOpset, opset);
    }
    writer.add_message(model::kGraph, GraphOf(main, 0));
    return out;
  }

 private:
  using Writer = protozero::pbf_writer;

  std::string GraphOf(flat::Table table, int depth) {
    flat::File::Require(depth <= kMaxGraphDepth);
    std::string out;
    Writer writer(out);
    for (const flat::Table one : file_.Children(table, ort_graph::kNodes))
      writer.add_message(graph::kNode, NodeOf(one, depth));
    for (const flat::Table one : file_.Children(table, ort_graph::kInitializers))
      writer.add_message(graph::kInitializer, TensorOf(one));
    for (const flat::Table one : file_.Children(table, ort_graph::kSparseInitializers)) {
      writer.add_message(graph::kInitializer,
                         TensorHeader(file_.Child(one, ort_sparse_tensor::kValues),
                                      file_.Values<std::int64_t>(one, ort_sparse_tensor::kDims)));
    }
    std::map<std::string, flat::Table> values;
    for (const flat::Table one : file_.Children(table, ort_graph::kValues))
      values[file_.Text(one, ort_value::kName)] = one;
    const auto declare = [&](std::uint32_t tag, const std::string& name, flat::Table value) {
      std::string info;
      Writer(info).add_string(value_info::kName, name);
      Writer(info).add_message(value_info::kType, TypeOf(file_.Child(value, ort_value::kType), 0));
      writer.add_message(tag, info);
    };
    for (const auto& [name, value] : values) declare(graph::kValueInfo, name, value);
    for (const std::string& name : file_.Texts(table, ort_graph::kInputs))
      declare(graph::kInput, name, values[name]);
    for (const std::string& name : file_.Texts(table, ort_graph::kOutputs))
      declare(graph::kOutput, name, values[name]);
    return out;
  }

  std::string NodeOf(flat::Table table, int depth) {
    std::string out;
    Writer writer(out);
    for (const std::string& name : file_.Texts(table, ort_node::kInputs))
      writer.add_string(node::kInput, name);
    for (const std::string& name : file_.Texts(table, ort_node::kOutputs))
      writer.add_string(node::kOutput, name);
    writer.add_string(node::kName, file_.Text(table, ort_node::kName));
    writer.add_string(node::kOpType, file_.Text(table, ort_node::kOpType));
    writer.add_string(node::kDomain, file_.Text(table, ort_node::kDomain));
    for (const flat::Table one : file_.Children(table, ort_node::kAttributes))
      writer.add_message(node::kAttribute, AttributeOf(one, depth));
    return out;
  }

  std::string AttributeOf(flat::Table table, int depth) {
    std::string out;
    Writer writer(out);
    const auto kind = file_.Scalar<std::uint32_t>(table, ort_attribute::kType);
    writer.add_string(attribute::kName, file_.Text(table, ort_attribute::kName));
    writer.add_uint32(attribute::kType, kind);
    if (kind == attribute_type::kFloat)
      writer.add_float(attribute::kFloat, file_.Scalar<float>(table, ort_attribute::kFloat));
    if (kind == attribute_type::kInt)
      writer.add_int64(attribute::kInt, file_.Scalar<std::int64_t>(table, ort_attribute::kInt));
    if (kind == attribute_type::kString)
      writer.add_string(attribute::kString, file_.Text(table, ort_attribute::kString));
    if (const flat::Table value = file_.Child(table, ort_attribute::kTensor))
      writer.add_message(attribute::kTensor, TensorOf(value));
    if (const flat::Table body = file_.Child(table, ort_attribute::kGraph))
      writer.add_message(attribute::kGraph, GraphOf(body, depth + 1));
    for (const float value : file_.Values<float>(table, ort_attribute::kFloats))
      writer.add_float(attribute::kFloats, value);
    for (const std::int64_t value : file_.Values<std::int64_t>(table, ort_attribute::kInts))
      writer.add_int64(attribute::kInts, value);
    for (const std::string& value : file_.Texts(table, ort_attribute::kStrings))
      writer.add_string(attribute::kStrings, value);
    return out;
  }

  std::string TensorHeader(flat::Table table, const std::vector<std::int64_t>& extents) {
    std::string out;
    Writer writer(out);
    for (const std::int64_t extent : extents) writer.add_int64(tensor::kDims, extent);
    writer.add_int32(tensor::kDataType, file_.Scalar<std::int32_t>(table, ort_tensor::kDataType));
    writer.add_string(tensor::kName, file_.Text(table, ort_tensor::kName));
    return out;
  }

  std::string TensorOf(flat::Table table) {
    std::string out = TensorHeader(table, file_.Values<std::int64_t>(table, ort_tensor::kDims));
    const auto* raw = file_.List<char>(table, ort_tensor::kRawData);
    if (raw != nullptr && raw->size() <= kMostRawBytes)
      Writer(out).add_bytes(tensor::kRawData, file_.Text(table, ort_tensor::kRawData));
    return out;
  }

  std::string TypeOf(flat::Table table, int depth) {
    flat::File::Require(depth <= kMaxGraphDepth);
    const int kind = file_.Scalar<std::uint8_t>(table, ort_type::kKind);
    const flat::Table value = file_.Child(table, ort_type::kValue);
    std::string out, inner;
    if (kind == ort_kind::kTensor) {
      Writer(inner).add_int32(tensor_type::kElementType,
                              file_.Scalar<std::int32_t>(value, ort_tensor_type::kElementType));
      if (const flat::Table extents = file_.Child(value, ort_tensor_type::kShape))
        Writer(inner).add_message(tensor_type::kShape, ShapeOf(extents));
      Writer(out).add_message(type::kTensor, inner);
    } else if (kind == ort_kind::kSequence) {
      Writer(inner).add_message(container_type::kElement, TypeOf(file_.Child(value, 0), depth + 1));
      Writer(out).add_message(type::kSequence, inner);
    } else if (kind == ort_kind::kMap) {
      Writer(out).add_message(type::kMap, inner);
    }
    return out;
  }

  // A shape and a dimension each have what we want as their first field.
  std::string ShapeOf(flat::Table table) {
    std::string out;
    for (const flat::Table axis : file_.Children(table, 0)) {
      const flat::Table value = file_.Child(axis, 0);
      const int kind = file_.Scalar<std::uint8_t>(value, ort_dimension::kKind);
      std::string extent;
      if (kind == kFixedDimension)
        Writer(extent).add_int64(dimension::kValue,
                                 file_.Scalar<std::int64_t>(value, ort_dimension::kValue));
      if (kind == kNamedDimension)
        Writer(extent).add_string(dimension::kName, file_.Text(value, ort_dimension::kName));
      Writer(out).add_message(shape::kDimension, extent);
    }
    return out;
  }

  flat::File file_;
};

}  // namespace

bool IsOrtFormat(std::string_view bytes) {
  return bytes.size() >= 8 && bytes.substr(4, 4) == "ORTM";
}

Result<std::string> FromOrtFormat(std::string_view model) try {
  return OrtConverter(model).Model();
} catch (const flat::Damaged&) {
  return Error{"it is no whole .ort model: it is cut off or damaged", "copy or convert it again"};
}

}  // namespace opline::onnx
