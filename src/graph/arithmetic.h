#pragma once

#include <limits>
#include <optional>

#include "graph/graph.h"

// Formulas for the arithmetic of layers.
namespace opline {

// It spreads through every formula, so they need no checks.
inline constexpr double kUnknownSize = std::numeric_limits<double>::quiet_NaN();

// The sizes that formulas are made of. Each is kUnknownSize if it is not known.
class LayerSizes {
 public:
  LayerSizes(const Graph& graph, const Node& layer) : graph_(graph), layer_(layer) {}

  const std::optional<Shape>& ShapeOf(TensorId id) const { return graph_.tensors[id].type.shape; }
  double Elements(TensorId id) const {
    const auto count = ShapeOf(id) ? ElementCount(*ShapeOf(id)) : std::nullopt;
    return count ? static_cast<double>(*count) : kUnknownSize;
  }
  double In(std::size_t input) const { return Elements(layer_.Input(input)); }
  double Out() const { return Elements(layer_.Output(0)); }
  bool Has(std::size_t input) const { return layer_.Input(input) != kNoTensor; }

  double ExtentOf(TensorId id, std::int64_t axis) const {
    const Shape shape = ShapeOf(id).value_or(Shape());
    if (axis < 0) axis += std::ssize(shape);
    const bool is_known = axis >= 0 && axis < std::ssize(shape) && shape[axis] >= 0;
    return is_known ? static_cast<double>(shape[axis]) : kUnknownSize;
  }
  double Extent(std::size_t input, std::int64_t axis) const {
    return ExtentOf(layer_.Input(input), axis);
  }
  double OutExtent(std::int64_t axis) const { return ExtentOf(layer_.Output(0), axis); }
  std::size_t Rank(std::size_t input) const {
    return ShapeOf(layer_.Input(input)).value_or(Shape()).size();
  }
  double Number(std::string_view attribute) const {
    const auto* value = layer_.Find<std::int64_t>(attribute);
    return value != nullptr ? static_cast<double>(*value) : kUnknownSize;
  }
  bool Flag(std::string_view attribute) const {
    return layer_.Get<std::int64_t>(attribute, 0) != 0;
  }

 protected:
  const Graph& graph_;
  const Node& layer_;
};

// The padding that keeps an image's size but for the stride. `odd_one_first` says where the extra
// row or column of an odd amount goes. Empty if a size is unknown.
decltype(ConvolutionFacts::padding) SamePadding(const ConvolutionFacts& facts,
                                                std::array<double, 2> image,
                                                std::array<double, 2> kernel, bool odd_one_first);

// Empty if a formula met an unknown size.
std::optional<Arithmetic> IfKnown(const Arithmetic& work);

// Empty for an operator that the standard vocabulary has no formula for, or if a shape that its
// formula needs is unknown.
std::optional<Arithmetic> StandardArithmetic(const Graph& graph, const Node& layer);

}  // namespace opline
