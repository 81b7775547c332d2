#pragma once

#include <opline/opline.h>

#include <span>
#include <string>
#include <vector>

#include "base/tensor_type.h"

namespace opline::hook {

struct NamedTensor {
  std::string name;  // Empty for an input that was left out.
  TensorType type;
  bool is_weight = false;
};

// For the SDK. They point into their argument.
inline std::vector<opline_tensor> ViewsOf(std::span<const NamedTensor> tensors) {
  std::vector<opline_tensor> views;
  views.reserve(tensors.size());
  for (const auto& [name, type, is_weight] : tensors) {
    views.push_back({name.c_str(), type.data_type.c_str(),
                     type.shape ? type.shape->data() : nullptr,
                     type.shape ? static_cast<std::int32_t>(type.shape->size()) : -1});
  }
  return views;
}

// For opline_layer_info::weight_inputs.
inline std::uint64_t WeightsAmong(std::span<const NamedTensor> inputs) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < inputs.size() && i < 64; ++i)
    bits |= inputs[i].is_weight ? std::uint64_t{1} << i : 0;
  return bits;
}

}  // namespace opline::hook
