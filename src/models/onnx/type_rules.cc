#include "models/onnx/type_rules.h"

#include <algorithm>
#include <cmath>

#include "base/strings.h"
#include "models/onnx/bytes/schema.h"

namespace opline::onnx {
namespace {

using Ints = std::vector<std::int64_t>;
using MaybeShape = std::optional<Shape>;

// Larger numbers are treated as unknown, so that no rule below can overflow.
constexpr std::int64_t kMaxExtent = std::int64_t{1} << 31;

bool Small(const Ints& values) {
  return std::all_of(values.begin(), values.end(),
                     [](std::int64_t value) { return value > -kMaxExtent && value < kMaxExtent; });
}

bool Compares(std::string_view type) {
  return IsOneOf(type, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
}

bool Broadcasts(std::string_view type) {
  return Compares(type) || IsOneOf(type, {"Add", "And", "Div", "Max", "Mean", "Min", "Mod", "Mul",
                                          "Or", "Pow", "Sub", "Sum", "Where"});
}

MaybeShape Broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return std::nullopt;
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

// Which of `rank` axes are named, counting negative ones from the end.
std::optional<std::vector<bool>> AxisMask(const Ints& axes, std::int64_t rank) {
  std::vector<bool> mask(static_cast<std::size_t>(rank));
  for (const std::int64_t axis : axes) {
    if (axis < -rank || axis >= rank) return std::nullopt;
    mask[static_cast<std::size_t>((axis + rank) % rank)] = true;
  }
  return mask;
}

// The rules for one node's first output. Each works from wholly known shapes only.
class Rules {
 public:
  Rules(const Graph& graph, const Node& node) : graph_(graph), node_(node), type_(node.type) {}

  std::optional<TensorType> Infer() const {
    const std::optional<MaybeShape> shape = OutputShape();
    if (!shape) return std::nullopt;
    return TensorType{OutputDataType(), *shape};
  }

  MaybeShape Part(std::size_t output) const {
    MaybeShape shape = ShapeOf(0);
    const std::optional<Ints> sizes = Argument("split", 1);
    const auto axis = shape ? Axis(0, std::ssize(*shape)) : std::nullopt;
    if (!shape || !sizes || !axis) return std::nullopt;
    std::int64_t& extent = (*shape)[*axis];
    const std::int64_t parts = std::ssize(node_.outputs);
    if (sizes->empty() ? parts == 0 || extent % parts != 0 : output >= sizes->size())
      return std::nullopt;
    extent = sizes->empty() ? extent / parts : (*sizes)[output];
    return shape;
  }

 private:
  const Tensor& In(std::size_t i) const { return graph_.tensors[node_.Input(i)]; }

  MaybeShape ShapeOf(std::size_t i) const {
    const MaybeShape& shape = In(i).type.shape;
    return shape && ElementCount(*shape) && Small(*shape) ? shape : std::nullopt;
  }

  // An attribute in older operator sets, a constant input in newer ones. Huge values, which stand
  // for "to the end", are cut down.
  std::optional<Ints> Argument(std::string_view name, std::size_t input) const {
    std::optional<std::vector<double>> values = In(input).values;
    if (node_.Input(input) == kNoTensor) values.emplace();
    if (const auto* list = node_.Find<Ints>(name)) values.emplace(list->begin(), list->end());
    if (!values) return std::nullopt;
    Ints numbers;
    for (const double value : *values) {
      numbers.push_back(std::lround(std::fmin(std::fmax(value, -kMaxExtent), kMaxExtent)));
    }
    return numbers;
  }

  std::optional<std::size_t> Axis(std::int64_t otherwise, std::int64_t rank) const {
    const auto axis = node_.Get<std::int64_t>("axis", otherwise);
    if (axis < -rank || axis >= rank) return std::nullopt;
    return (axis + rank) % rank;
  }

  std::string OutputDataType() const {
    if (type_ == "Cast") return std::string(DataTypeName(node_.Get<std::int64_t>("to", 0)));
    if (const auto code = node_.Get<std::int64_t>("output_dtype", 0)) {
      return std::string(DataTypeName(code));
    }
    if (type_ == "QuantizeLinear") {
      return node_.Input(2) == kNoTensor ? "uint8" : In(2).type.data_type;
    }
    if (type_ == "ConstantOfShape") {
      const auto* value = node_.Find<TensorId>("value");
      return value != nullptr ? graph_.tensors[*value].type.data_type : "float32";
    }
    if (type_ == "Shape") return "int64";
    if (type_ == "DynamicQuantizeLinear") return "uint8";
    if (type_ == "GatherBlockQuantized") return In(2).type.data_type;
    if (Compares(type_)) return "bool";
    if (type_.ends_with("Integer")) return "int32";
    if (IsOneOf(type_, {"QLinearConv", "QLinearMatMul"})) return In(7).type.data_type;
    return In(IsOneOf(type_, {"CastLike", "DequantizeLinear", "Where"}) ? 1 : 0).type.data_type;
  }

  std::optional<MaybeShape> OutputShape() const {
    using Rule = MaybeShape (Rules::*)(const Shape&) const;
    Rule rule = nullptr;
    if (KeepsShape(type_)) return In(0).type.shape;
    if (Broadcasts(type_)) rule = &Rules::Elementwise;
    if (IsOneOf(type_, {"QLinearAdd", "QLinearMul"})) rule = &Rules::QuantizedElementwise;
    if (IsOneOf(type_, {"Conv", "ConvInteger", "QLinearConv"})) return Convolution();
    if (IsOneOf(type_, {"MaxPool", "AveragePool", "LpPool"})) rule = &Rules::Pool;
    if (IsOneOf(type_, {"GlobalMaxPool", "GlobalAveragePool"})) rule = &Rules::GlobalPool;
    if (IsOneOf(type_, {"MatMul", "MatMulInteger", "QLinearMatMul"})) rule = &Rules::MatMul;
    if (IsOneOf(type_, {"Resize", "Upsample"})) rule = &Rules::Resize;
    if (type_.starts_with("Reduce")) rule = &Rules::Reduce;
    if (type_ == "Gemm") rule = &Rules::Gemm;
    if (type_ == "Concat") rule = &Rules::Concat;
    if (type_ == "Transpose") rule = &Rules::Transpose;
    if (type_ == "Reshape") rule = &Rules::Reshape;
    if (type_ == "Flatten") rule = &Rules::Flatten;
    if (type_ == "Squeeze") rule = &Rules::Squeeze;
    if (type_ == "Unsqueeze") rule = &Rules::Unsqueeze;
    if (type_ == "Pad") rule = &Rules::Pad;
    if (type_ == "Slice") rule = &Rules::Slice;
    if (IsOneOf(type_, {"Gather", "GatherBlockQuantized"})) rule = &Rules::Gather;
    if (IsOneOf(type_, {"MatMulNBits", "MatMulBnb4"})) rule = &Rules::PackedMatMul;
    if (type_ == "GroupQueryAttention") rule = &Rules::GroupedAttention;
    if (type_ == "Shape") rule = &Rules::Extents;
    if (type_ == "Expand") rule = &Rules::Expand;
    if (type_ == "GatherND") rule = &Rules::GatherSlices;
    if (type_ == "Tile") rule = &Rules::Tile;
    if (type_ == "Split") return Part(0);
    if (type_ == "Range") return Range();
    if (type_ == "ConstantOfShape") return Argument("", 0);
    if (rule == nullptr) return std::nullopt;
    const MaybeShape input = ShapeOf(0);
    return input ? (this->*rule)(*input) : MaybeShape();
  }

  std::size_t WeightInput() const { return type_.starts_with("QLinear") ? 3 : 1; }

  MaybeShape Extents(const Shape& input) const {
    const std::int64_t rank = std::ssize(input);
    const auto place = [&](std::string_view name, std::int64_t otherwise) {
      const std::int64_t given = std::clamp(node_.Get(name, otherwise), -rank, rank);
      return given < 0 ? given + rank : given;
    };
    return Shape{std::max<std::int64_t>(place("end", rank) - place("start", 0), 0)};
  }

  MaybeShape Expand(const Shape& input) const {
    const MaybeShape wanted = Argument("", 1);
    return wanted && ElementCount(*wanted) ? Broadcast(input, *wanted) : std::nullopt;
  }

  MaybeShape Tile(const Shape& input) const {
    MaybeShape shape = Argument("", 1);
    if (!shape || shape->size() != input.size() || !ElementCount(*shape)) return std::nullopt;
    for (std::size_t axis = 0; axis < input.size(); ++axis) (*shape)[axis] *= input[axis];
    return shape;
  }

  MaybeShape Range() const {
    Ints numbers;
    for (std::size_t i = 0; i < 3; ++i) {
      const Ints one = Argument("", i).value_or(Ints());
      if (one.size() != 1 || !In(0).type.data_type.starts_with("int")) return std::nullopt;
      numbers.push_back(one.front());
    }
    if (numbers[2] <= 0 || !Small(numbers)) return std::nullopt;
    return Shape{std::max<std::int64_t>(numbers[1] - numbers[0] + numbers[2] - 1, 0) / numbers[2]};
  }

  MaybeShape Elementwise(const Shape& first) const {
    MaybeShape shape = first;
    if (node_.Get<std::int64_t>("broadcast", 0) != 0) return shape;  // Before operator set 7.
    for (std::size_t i = 1; i < node_.inputs.size(); ++i) {
      const MaybeShape other = ShapeOf(i);
      shape = shape && other ? Broadcast(*shape, *other) : std::nullopt;
    }
    return shape;
  }

  MaybeShape Window(Shape shape, const Ints& kernel) const {
    const std::size_t rank = kernel.size();
    const auto strides = node_.Get("strides", Ints(rank, 1));
    const auto dilations = node_.Get("dilations", Ints(rank, 1));
    const auto pads = node_.Get("pads", Ints(2 * rank, 0));
    if (shape.size() != rank + 2 || strides.size() != rank || dilations.size() != rank ||
        pads.size() != 2 * rank || !Small(kernel) || !Small(strides) || !Small(dilations) ||
        !Small(pads)) {
      return std::nullopt;
    }
    const bool same = node_.Get<std::string>("auto_pad", "").starts_with("SAME");
    const bool round_up = node_.Get<std::int64_t>("ceil_mode", 0) != 0;
    for (std::size_t i = 0; i < rank; ++i) {
      const std::int64_t input = shape[i + 2];
      const std::int64_t stride = strides[i];
      const std::int64_t slack =
          same ? input - 1 : input + pads[i] + pads[i + rank] - (kernel[i] - 1) * dilations[i] - 1;
      if (stride <= 0 || slack < 0) return std::nullopt;
      shape[i + 2] = slack / stride + 1;
      // Rounding up adds a window only if that one starts before the trailing padding.
      if (round_up && !same && slack % stride != 0 && shape[i + 2] * stride < input + pads[i]) {
        ++shape[i + 2];
      }
    }
    return shape;
  }

  // The weights give the channels even where the input is unknown.
  MaybeShape Convolution() const {
    const MaybeShape input = ShapeOf(0);
    const MaybeShape weight = ShapeOf(WeightInput());
    if (!weight || weight->size() < 3) return std::nullopt;
    MaybeShape shape = input ? Window(*input, Ints(weight->begin() + 2, weight->end()))
                             : Shape(weight->size(), kUnknownExtent);
    if (shape) (*shape)[1] = weight->front();
    return shape;
  }

  MaybeShape QuantizedElementwise(const Shape& first) const {
    const MaybeShape second = ShapeOf(3);
    return second ? Broadcast(first, *second) : std::nullopt;
  }

  MaybeShape Pool(const Shape& input) const {
    return Window(input, node_.Get("kernel_shape", Ints()));
  }

  MaybeShape GlobalPool(const Shape& input) const {
    return Window(input, input.size() > 2 ? Ints(input.begin() + 2, input.end()) : Ints());
  }

  MaybeShape MatMul(const Shape& a) const {
    const MaybeShape b = ShapeOf(WeightInput());
    if (!b || a.empty() || b->empty()) return std::nullopt;
    const auto batch = [](const Shape& shape) {
      return shape.size() < 2 ? Shape() : Shape(shape.begin(), shape.end() - 2);
    };
    MaybeShape shape = Broadcast(batch(a), batch(*b));
    if (shape && a.size() > 1) shape->push_back(a[a.size() - 2]);
    if (shape && b->size() > 1) shape->push_back(b->back());
    return shape;
  }

  MaybeShape PackedMatMul(const Shape& input) const {
    if (input.empty()) return std::nullopt;
    Shape shape = input;
    shape.back() = node_.Get("N", kUnknownExtent);
    return shape;
  }

  // Without an input of keys, the first holds queries, keys and values side by side.
  MaybeShape GroupedAttention(const Shape& input) const {
    if (node_.Input(1) != kNoTensor) return input;
    const Ints heads = {node_.Get<std::int64_t>("num_heads", 0),
                        node_.Get<std::int64_t>("kv_num_heads", 0)};
    if (input.size() != 3 || !Small(heads) || heads[0] <= 0 || heads[1] <= 0) return std::nullopt;
    return Shape{input[0], input[1], input[2] / (heads[0] + 2 * heads[1]) * heads[0]};
  }

  MaybeShape Gemm(const Shape& a) const {
    const MaybeShape b = ShapeOf(1);
    if (!b || a.size() != 2 || b->size() != 2) return std::nullopt;
    return Shape{a[node_.Get<std::int64_t>("transA", 0) != 0 ? 1 : 0],
                 (*b)[node_.Get<std::int64_t>("transB", 0) != 0 ? 0 : 1]};
  }

  MaybeShape Resize(const Shape& input) const {
    if (node_.Find<Ints>("axes") != nullptr ||
        node_.Get<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch" ||
        node_.Get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
      return std::nullopt;
    }
    if (node_.Input(3) != kNoTensor) return Argument("", 3);
    const std::vector<double> none;
    const auto scales =
        node_.Get("scales", In(node_.inputs.size() > 2 ? 2 : 1).values.value_or(none));
    if (scales.size() != input.size()) return std::nullopt;
    Shape shape;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const float extent = static_cast<float>(input[axis]) * static_cast<float>(scales[axis]);
      if (!(extent >= 0 && extent < kMaxExtent)) return std::nullopt;
      shape.push_back(static_cast<std::int64_t>(extent));
    }
    return shape;
  }

  MaybeShape Reduce(const Shape& input) const {
    const auto axes = Argument("axes", 1);
    const auto mask = axes ? AxisMask(*axes, std::ssize(input)) : std::nullopt;
    if (!axes || !mask) return std::nullopt;
    const bool all = axes->empty() && node_.Get<std::int64_t>("noop_with_empty_axes", 0) == 0;
    Shape shape;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      const bool reduced = all || (*mask)[axis];
      if (!reduced || node_.Get<std::int64_t>("keepdims", 1) != 0) {
        shape.push_back(reduced ? 1 : input[axis]);
      }
    }
    return shape;
  }

  MaybeShape Concat(const Shape& first) const {
    const auto axis = Axis(1, std::ssize(first));
    if (!axis) return std::nullopt;
    Shape shape = first;
    for (std::size_t i = 1; i < node_.inputs.size(); ++i) {
      const MaybeShape part = ShapeOf(i);
      if (!part || part->size() != shape.size()) return std::nullopt;
      shape[*axis] += (*part)[*axis];
    }
    return shape;
  }

  MaybeShape Transpose(const Shape& input) const {
    const auto* order = node_.Find<Ints>("perm");
    if (order == nullptr) return Shape(input.rbegin(), input.rend());
    Shape shape;
    for (const std::int64_t axis : *order) {
      if (axis < 0 || axis >= std::ssize(input)) return std::nullopt;
      shape.push_back(input[static_cast<std::size_t>(axis)]);
    }
    return shape;
  }

  MaybeShape Reshape(const Shape& input) const {
    MaybeShape shape = Argument("shape", 1);
    if (!shape) return std::nullopt;
    const bool zero_copies = node_.Get<std::int64_t>("allowzero", 0) == 0;
    for (std::size_t axis = 0; axis < shape->size() && axis < input.size(); ++axis) {
      if ((*shape)[axis] == 0 && zero_copies) (*shape)[axis] = input[axis];
    }
    const auto rest = std::find(shape->begin(), shape->end(), -1);
    if (rest == shape->end()) return shape;
    *rest = 1;
    const std::int64_t others = ElementCount(*shape).value_or(0);
    if (others == 0) return std::nullopt;
    *rest = ElementCount(input).value_or(0) / others;
    return shape;
  }

  MaybeShape Flatten(const Shape& input) const {
    auto axis = node_.Get<std::int64_t>("axis", 1);
    if (axis < -std::ssize(input) || axis > std::ssize(input)) return std::nullopt;
    if (axis < 0) axis += std::ssize(input);
    return Shape{ElementCount({input.begin(), input.begin() + axis}).value_or(kUnknownExtent),
                 ElementCount({input.begin() + axis, input.end()}).value_or(kUnknownExtent)};
  }

  MaybeShape Squeeze(const Shape& input) const {
    const auto axes = Argument("axes", 1);
    const auto mask = axes ? AxisMask(*axes, std::ssize(input)) : std::nullopt;
    if (!axes || !mask) return std::nullopt;
    Shape shape;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      if (axes->empty() ? input[axis] != 1 : !(*mask)[axis]) shape.push_back(input[axis]);
    }
    return shape;
  }

  MaybeShape Unsqueeze(const Shape& input) const {
    const auto axes = Argument("axes", 1);
    const auto mask = axes ? AxisMask(*axes, std::ssize(input) + std::ssize(*axes)) : std::nullopt;
    if (!mask || std::count(mask->begin(), mask->end(), false) != std::ssize(input)) return {};
    Shape shape;
    auto next = input.begin();
    for (const bool added : *mask) shape.push_back(added ? 1 : *next++);
    return shape;
  }

  MaybeShape Pad(const Shape& input) const {
    const auto pads = Argument("pads", 1);
    if (!pads || pads->size() != 2 * input.size() || node_.Input(3) != kNoTensor) return {};
    Shape shape = input;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] += (*pads)[axis] + (*pads)[axis + shape.size()];
    }
    return shape;
  }

  MaybeShape Slice(const Shape& input) const {
    const auto starts = Argument("starts", 1);
    const auto ends = Argument("ends", 2);
    const auto axes = Argument("axes", 3);
    const auto steps = Argument("steps", 4);
    if (!starts || !ends || !axes || !steps || ends->size() != starts->size()) return std::nullopt;
    Shape shape = input;
    for (std::size_t i = 0; i < starts->size(); ++i) {
      std::int64_t axis = i < axes->size() ? (*axes)[i] : static_cast<std::int64_t>(i);
      if (axis < 0) axis += std::ssize(input);
      const std::int64_t step = i < steps->size() ? (*steps)[i] : 1;
      if (axis < 0 || axis >= std::ssize(input) || step <= 0) return std::nullopt;
      const auto within = [extent = input[axis]](std::int64_t position) {
        return std::clamp<std::int64_t>(position < 0 ? position + extent : position, 0, extent);
      };
      shape[axis] =
          std::max<std::int64_t>(within((*ends)[i]) - within((*starts)[i]) + step - 1, 0) / step;
    }
    return shape;
  }

  MaybeShape GatherSlices(const Shape& table) const {
    MaybeShape shape = ShapeOf(1);
    const auto batch = node_.Get<std::int64_t>("batch_dims", 0);
    if (!shape || shape->empty() || batch < 0 || batch > std::ssize(table) - shape->back())
      return {};
    const std::int64_t indexed = batch + shape->back();
    shape->pop_back();
    shape->insert(shape->end(), table.begin() + indexed, table.end());
    return shape;
  }

  MaybeShape Gather(const Shape& table) const {
    const auto axis = Axis(node_.Get<std::int64_t>("gather_axis", 0), std::ssize(table));
    const MaybeShape indices = ShapeOf(1);
    if (!axis || !indices) return std::nullopt;
    Shape shape = table;
    if (type_ == "GatherBlockQuantized" && In(0).type.data_type == "uint8")
      shape.back() *= 8 / std::clamp<std::int64_t>(node_.Get<std::int64_t>("bits", 4), 1, 8);
    const auto place = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(*axis));
    shape.insert(place, indices->begin(), indices->end());
    return shape;
  }

  const Graph& graph_;
  const Node& node_;
  std::string_view type_;
};

}  // namespace

bool KeepsShape(std::string_view type) {
  static const std::vector<std::string_view> kTypes = Split(
      "Abs BatchNormalization BiasGelu Cast CastLike Ceil Celu Clip Cos CumSum DequantizeLinear "
      "Dropout DynamicQuantizeLinear Elu Erf Exp FastGelu Floor GatedRMSNorm Gelu "
      "GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization LRN "
      "LayerNormalization LeakyRelu Log LogSoftmax MRotaryEmbedding Mish MoE Neg Not PRelu "
      "QLinearLeakyRelu QLinearSigmoid QLinearSoftmax QMoE QuantizeLinear QuickGelu "
      "RMSNormalization Reciprocal Relu RotaryEmbedding Round Selu Sigmoid "
      "SimplifiedLayerNormalization Sin SkipLayerNormalization SkipSimplifiedLayerNormalization "
      "Softmax Softplus Softsign Sqrt Swish Tanh TensorScatter Trilu",
      " ");
  return std::ranges::find(kTypes, type) != kTypes.end();
}

std::optional<TensorType> FirstOutputType(const Graph& graph, const Node& node) {
  return Rules(graph, node).Infer();
}

TensorType TypeOfPart(const Graph& graph, const Node& split, std::size_t output) {
  return {graph.tensors[split.Input(0)].type.data_type, Rules(graph, split).Part(output)};
}

}  // namespace opline::onnx
