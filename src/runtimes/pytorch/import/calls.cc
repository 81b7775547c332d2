#include "runtimes/pytorch/import/calls.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kit/import/json.h"
#include "models/pt2/operators.h"

namespace opline::pytorch {
namespace {

constexpr char kSeparator = '\0';  // JSON may have line ends, and a name anything else.

std::string DataTypeOf(std::string_view spelt) {
  constexpr std::array<std::pair<std::string_view, const char*>, 11> kTypes = {
      {{"float", "float32"},
       {"double", "float64"},
       {"c10::Half", "float16"},
       {"c10::BFloat16", "bfloat16"},
       {"long int", "int64"},
       {"long", "int64"},
       {"int", "int32"},
       {"short int", "int16"},
       {"signed char", "int8"},
       {"unsigned char", "uint8"},
       {"bool", "bool"}}};
  const auto* found =
      std::ranges::find(kTypes, spelt, &std::pair<std::string_view, const char*>::first);
  return found != kTypes.end() ? found->second : "";
}

// A table library may save a whole number again with a point, or as text.
std::int64_t ExtentIn(const json::Value& value) {
  if (!value.IsNumber())
    return ParseNumber<std::int32_t>(json::Text(value)).value_or(kUnknownExtent);
  const double number = value.GetDouble();
  const bool is_whole = number >= 0 && number <= INT32_MAX && number == std::trunc(number);
  return is_whole ? static_cast<std::int64_t>(number) : kUnknownExtent;
}

Shape ShapeIn(const json::Value& list) {
  Shape shape;
  for (const json::Value& extent : list.GetArray()) shape.push_back(ExtentIn(extent));
  return shape;
}

// "[2, 2]" or "2". Empty if it is anything else.
Shape NumbersIn(std::string_view text) {
  Shape numbers;
  for (const std::string_view part : Split(text, "[], ")) {
    const std::optional<std::int32_t> number = ParseNumber<std::int32_t>(part);
    if (!number && !part.empty()) return {};
    if (number) numbers.push_back(*number);
  }
  return numbers;
}

Shape Broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  for (std::size_t i = 0; i < b.size(); ++i) {
    std::int64_t& extent = a[a.size() - b.size() + i];
    if (extent == 1) extent = b[i];
  }
  return a;
}

std::optional<Shape> ProductOf(const Shape& a, const Shape& b) {
  if (a.size() < 2 || b.size() < 2) return std::nullopt;
  Shape result = Broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  result.insert(result.end(), {a[a.size() - 2], b.back()});
  return result;
}

class OutputRules {
 public:
  OutputRules(const TracedCall& call, std::vector<std::string_view> values)
      : call_(call), values_(std::move(values)) {
    for (const TensorType& input : call.inputs) shapes_.push_back(input.shape.value_or(Shape()));
  }

  std::optional<Shape> OfFirstOutput() const {
    using enum OperatorKind;
    const OperatorKind kind = pt2::KindOfOperator(call_.type);
    if (shapes_.empty()) return std::nullopt;
    if (kind == kNormalization || kind == kActivation) return shapes_[0];
    if (kind == kArithmetic && !Contains(call_.type, "where"))
      return shapes_.size() > 1 ? Broadcast(shapes_[0], shapes_[1]) : shapes_[0];
    if (shapes_.size() < 2 || shapes_[0].empty() || shapes_[1].empty()) return std::nullopt;
    if (kind == kConvolution) return OfConvolution();
    if (IsOneOf(call_.type, {"aten::mm", "aten::bmm", "aten::matmul"}))
      return ProductOf(shapes_[0], shapes_[1]);
    Shape result = shapes_[0];
    result.back() = shapes_[1].front();
    if (call_.type == "aten::linear" && shapes_[1].size() == 2) return result;
    if (shapes_.size() < 3 || shapes_[2].empty()) return std::nullopt;
    if (IsOneOf(call_.type, {"aten::addmm", "aten::baddbmm"}))
      return ProductOf(shapes_[1], shapes_[2]);
    result.back() = shapes_[2].back();
    return Contains(call_.type, "scaled_dot_product") && !Contains(call_.type, "backward")
               ? std::optional(result)
               : std::nullopt;
  }

 private:
  // After the three tensors come the stride, the padding and the dilation.
  std::optional<Shape> OfConvolution() const {
    const Shape &image = shapes_[0], &filters = shapes_[1];
    const bool is_plain =
        IsOneOf(call_.type, {"aten::conv1d", "aten::conv2d", "aten::conv3d"}) ||
        (call_.type == "aten::convolution" && values_.size() > 6 && values_[6] == "False");
    if (!is_plain || values_.size() < 6 || image.size() != filters.size()) return std::nullopt;
    const std::array settings = {NumbersIn(values_[3]), NumbersIn(values_[4]),
                                 NumbersIn(values_[5])};
    if (std::ranges::any_of(settings, &Shape::empty)) return std::nullopt;
    Shape result = {image[0], filters[0]};
    for (std::size_t axis = 2; axis < image.size(); ++axis) {
      const auto at = [&](const Shape& one) { return one[std::min(axis - 2, one.size() - 1)]; };
      const std::int64_t stride = at(settings[0]),
                         reach = at(settings[2]) * (filters[axis] - 1) + 1;
      if (stride <= 0) return std::nullopt;
      result.push_back((image[axis] + 2 * at(settings[1]) - reach) / stride + 1);
    }
    return result;
  }

  const TracedCall& call_;
  std::vector<std::string_view> values_;
  std::vector<Shape> shapes_;
};

}  // namespace

void TracedCall::Pack(std::string_view name, std::string_view dims, std::string_view types,
                      std::string_view values, std::string& packed) {
  packed.assign(name.substr(0, name.find(kSeparator)));
  if (dims.empty()) return;
  for (const std::string_view part : {dims, types, values})
    packed.append(1, kSeparator).append(part);
}

TracedCall TracedCall::Unpack(std::string_view packed) {
  const std::vector<std::string_view> parts = Split(packed, {&kSeparator, 1});
  TracedCall call{std::string(parts.front())};
  std::array<rapidjson::Document, 3> lists;
  for (std::size_t i = 0; i < lists.size() && i + 1 < parts.size(); ++i) {
    if (!json::Parse(parts[i + 1], 0, lists[i])) lists[i].SetNull();
  }
  const auto& [dims, types, values] = lists;
  call.has_shapes = dims.IsArray() && types.IsArray() && dims.Size() == types.Size();
  if (!call.has_shapes) return call;
  for (rapidjson::SizeType i = 0; i < dims.Size(); ++i) {
    const std::string data_type = DataTypeOf(json::Text(types[i]));
    const bool is_tensor = dims[i].IsArray() && (!data_type.empty() || !dims[i].Empty());
    if (is_tensor && json::Text(types[i]) != "TensorList")
      call.inputs.push_back({data_type, ShapeIn(dims[i])});
  }
  std::vector<std::string_view> texts;
  for (rapidjson::SizeType i = 0; values.IsArray() && i < values.Size(); ++i)
    texts.push_back(json::Text(values[i]));
  if (std::optional<Shape> shape = OutputRules(call, texts).OfFirstOutput())
    call.outputs = {{call.inputs.front().data_type, std::move(shape)}};
  return call;
}

}  // namespace opline::pytorch
