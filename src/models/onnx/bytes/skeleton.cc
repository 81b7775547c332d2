#include "models/onnx/bytes/skeleton.h"

#include <algorithm>
#include <initializer_list>
#include <unordered_set>

#include "base/strings.h"
#include "base/tensor_type.h"
#include "models/onnx/bytes/origin.h"
#include "models/onnx/bytes/ort_format.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

constexpr std::int64_t kMaxShapeListElements = 16;
constexpr std::size_t kMaxTensorBytes = 256;
constexpr std::size_t kMaxAttributeBytes = 512;
constexpr std::size_t kMaxFloatListBytes = 40;

struct TooDeep {};

using Names = std::unordered_set<std::string_view>;

bool Is(const Field& field, std::initializer_list<std::uint32_t> tags) {
  return std::find(tags.begin(), tags.end(), field.tag()) != tags.end();
}

void Add(std::string& out, std::uint32_t tag, const std::string& message) {
  protozero::pbf_writer(out).add_message(tag, message);
}

std::string Only(std::string_view message, std::initializer_list<std::uint32_t> tags) {
  std::string out;
  for (Field field(message); field.Next();) {
    if (Is(field, tags)) out += field.raw();
  }
  return out;
}

std::string StripTensor(std::string_view message, bool decides_a_shape) {
  Shape dims;
  std::string_view type;
  for (Field field(message); field.Next();) {
    if (field.tag() == tensor::kDims) field.AppendInts(dims);
    if (field.tag() == tensor::kDataType) type = DataTypeName(field.Int());
  }
  const std::int64_t limit = decides_a_shape || type == "int64" ? kMaxShapeListElements : 1;
  std::string out = Only(message, {tensor::kDims, tensor::kDataType, tensor::kName, kOmittedField});
  if (ElementCount(dims).value_or(limit + 1) > limit) return out;
  for (Field field(message); field.Next();) {
    if (Is(field, {tensor::kFloatData, tensor::kInt32Data, tensor::kInt64Data, tensor::kRawData}) &&
        field.raw().size() <= kMaxTensorBytes) {
      out += field.raw();
    }
  }
  return out;
}

// A sparse initializer becomes a dense one without values.
std::string StripSparseTensor(std::string_view message) {
  std::string out =
      Only(FindBytes(message, sparse_tensor::kValues), {tensor::kDataType, tensor::kName});
  Shape dims;
  for (Field field(message); field.Next();) {
    if (field.tag() == sparse_tensor::kDims) field.AppendInts(dims);
  }
  for (const std::int64_t extent : dims)
    protozero::pbf_writer(out).add_int64(tensor::kDims, extent);
  return out;
}

std::string StripGraph(std::string_view message, int depth);

// Classical models (tree ensembles, linear models) and compiled ones keep weights in attributes.
std::string StripAttribute(std::string_view message, bool decides_a_shape, int depth) {
  std::string out;
  std::string value;
  bool omitted = false;
  for (Field field(message); field.Next();) {
    if (Is(field, {attribute::kName, attribute::kType, attribute::kReference, kOmittedField})) {
      out += field.raw();
    } else if (field.tag() == attribute::kTensor) {
      Add(out, field.tag(), StripTensor(field.Bytes(), decides_a_shape));
    } else if (field.tag() == attribute::kGraph) {
      Add(out, field.tag(), StripGraph(field.Bytes(), depth + 1));
    } else if (attribute::HoldsValues(field.tag())) {
      const auto limit =
          field.tag() == attribute::kFloats ? kMaxFloatListBytes : kMaxAttributeBytes;
      omitted = omitted || value.size() + field.raw().size() > limit;
      if (!omitted) value += field.raw();
    }
  }
  if (omitted) protozero::pbf_writer(out).add_bool(kOmittedField, true);
  return omitted ? out : out + value;
}

std::string StripNode(std::string_view message, const Names& scales, int depth) {
  const bool decides_a_shape = scales.contains(FindBytes(message, node::kOutput));
  std::string out;
  for (Field field(message); field.Next();) {
    if (field.tag() == node::kAttribute) {
      Add(out, field.tag(), StripAttribute(field.Bytes(), decides_a_shape, depth));
    } else if (Is(field, {node::kInput, node::kOutput, node::kName, node::kOpType, node::kDomain,
                          node::kOverload, kWrittenNameField, kModuleField, kModuleClassField,
                          kSourceField})) {
      out += field.raw();
    } else if (field.tag() == node::kMetadata) {
      AppendOrigin(field.Bytes(), out);
    }
  }
  return out;
}

// The only floating-point lists that decide a shape.
Names ResizeScales(const std::vector<std::string_view>& nodes) {
  Names scales;
  for (const std::string_view message : nodes) {
    if (!IsOneOf(FindBytes(message, node::kOpType), {"Resize", "Upsample"})) continue;
    const std::vector<std::string_view> inputs = FindAll(message, node::kInput);
    for (std::size_t i = 1; i < inputs.size(); ++i) scales.insert(inputs[i]);
  }
  return scales;
}

std::string StripGraph(std::string_view message, int depth) {
  if (depth > kMaxGraphDepth) throw TooDeep();
  const Names scales = ResizeScales(FindAll(message, graph::kNode));
  std::string out;
  for (Field field(message); field.Next();) {
    if (field.tag() == graph::kNode) {
      Add(out, field.tag(), StripNode(field.Bytes(), scales, depth));
    } else if (field.tag() == graph::kInitializer) {
      const bool is_scale = scales.contains(FindBytes(field.Bytes(), tensor::kName));
      Add(out, field.tag(), StripTensor(field.Bytes(), is_scale));
    } else if (field.tag() == graph::kName) {
      out += field.raw();
    } else if (field.tag() == graph::kSparseInitializer) {
      Add(out, graph::kInitializer, StripSparseTensor(field.Bytes()));
    } else if (Is(field, {graph::kInput, graph::kOutput, graph::kValueInfo})) {
      Add(out, field.tag(), Only(field.Bytes(), {value_info::kName, value_info::kType}));
    }
  }
  return out;
}

std::string StripFunction(std::string_view message) {
  const std::vector<std::string_view> nodes = FindAll(message, function::kNode);
  const Names scales = ResizeScales(nodes);
  std::string out = Only(message, {function::kName, function::kInput, function::kOutput,
                                   function::kDomain, function::kOverload});
  for (const std::string_view node : nodes) Add(out, function::kNode, StripNode(node, scales, 1));
  for (const std::string_view value : FindAll(message, function::kDefaultAttribute)) {
    Add(out, function::kDefaultAttribute, StripAttribute(value, false, 1));
  }
  return out;
}

// Writers put the IR version, a small number, first.
bool StartsAsOnnx(std::string_view bytes) {
  return bytes.size() >= 2 && bytes[0] == 0x08 && bytes[1] > 0 && bytes[1] < 32;
}

Error NotOnnx(std::string_view bytes) {
  if (bytes.empty()) return {"it is empty", "export or download the model again"};
  if (bytes.starts_with("version https://git-lfs")) {
    return {"it is a Git LFS pointer, not the model itself", "fetch it with 'git lfs pull'"};
  }
  return {"it is not an ONNX model", "give a .onnx file; convert other formats to ONNX first"};
}

}  // namespace

Result<std::string> Skeleton(std::string_view model) {
  if (IsOrtFormat(model)) {
    OPLINE_LET(converted, FromOrtFormat(model));
    return Skeleton(converted);
  }
  const Error cut_off{"it is cut off or damaged: it starts as an ONNX model but is not a whole one",
                      "export or download the model again"};
  try {
    std::string out;
    bool has_graph = false;
    bool has_opset = false;
    for (Field field(model); field.Next();) {
      if (field.tag() == model::kGraph) Add(out, field.tag(), StripGraph(field.Bytes(), 0));
      if (field.tag() == model::kFunction) Add(out, field.tag(), StripFunction(field.Bytes()));
      if (Is(field, {model::kIrVersion, model::kOpset})) out += field.raw();
      has_graph = has_graph || field.tag() == model::kGraph;
      has_opset = has_opset || field.tag() == model::kOpset;
    }
    if (has_graph && has_opset) return out;
  } catch (const TooDeep&) {
    return Error{"its subgraphs nest deeper than the limit of " + std::to_string(kMaxGraphDepth),
                 "flatten the model's control flow"};
  } catch (const protozero::exception&) {
    return StartsAsOnnx(model) ? cut_off : NotOnnx(model);
  }
  return StartsAsOnnx(model) ? cut_off : NotOnnx(model);
}

bool Resembles(std::string_view bytes) {
  return StartsAsOnnx(bytes) || IsOrtFormat(bytes) || Skeleton(bytes);
}

}  // namespace opline::onnx
