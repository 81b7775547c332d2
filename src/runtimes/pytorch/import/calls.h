#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/tensor_type.h"

namespace opline::pytorch {

// An operator with what `record_shapes=True` adds to its event.
struct TracedCall {
  // Its name, and the JSON of "Input Dims", "Input type" and "Concrete Inputs", as one text.
  static void Pack(std::string_view name, std::string_view dims, std::string_view types,
                   std::string_view values, std::string& packed);
  static TracedCall Unpack(std::string_view packed);

  std::string type;
  bool has_shapes = false;
  std::vector<TensorType> inputs{};  // Only its tensors.
  std::vector<TensorType>
      outputs{};  // A trace has none, so they are worked out, where they can be.
};

}  // namespace opline::pytorch
