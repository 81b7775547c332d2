#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "profile/details.h"

// Shapes that change from run to run. In them, and in a profile's inputs, the extent -2 stands for
// the first of a run's sizes, -3 for the second, and so on.
namespace opline {

using Sizes = std::vector<std::int64_t>;

inline std::int64_t WithSizes(std::int64_t extent, const Sizes& sizes) {
  if (extent >= kUnknownExtent) return extent;
  const auto position = static_cast<std::size_t>(-2 - extent);
  return position < sizes.size() ? std::max(sizes[position], kUnknownExtent) : kUnknownExtent;
}

inline TensorType WithSizes(TensorType type, const Sizes& sizes) {
  if (!type.shape) return type;
  for (std::int64_t& extent : *type.shape) extent = WithSizes(extent, sizes);
  return type;
}

inline std::vector<TensorType> WithSizes(std::vector<TensorType> types, const Sizes& sizes) {
  for (TensorType& type : types) type = WithSizes(std::move(type), sizes);
  return types;
}

struct RunShapes {
  // One without any tensors costs nothing.
  struct OfStep {
    StepId step{};
    std::int64_t calls = 0;
    std::vector<TensorType> inputs;
    std::vector<TensorType> outputs;
  };
  struct OfTensor {
    TensorId tensor{};
    TensorType type;
    bool depends_on_values = false;  // So it says nothing of another run with the same inputs.
  };

  std::vector<OfStep> steps;
  // Of the model's graph, where a linker has found the steps' tensors in that.
  std::vector<OfTensor> tensors{};
};

}  // namespace opline
