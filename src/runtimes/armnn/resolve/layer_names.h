#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opline::armnn {

// An operator of a TFLite model.
struct NamedOperator {
  std::string name;
  std::string type;
  std::uint32_t subgraph = 0;
  std::uint32_t index = 0;
};

// Arm NN's parser names a layer after its operator, as "Conv2D:0:5", and its delegate as
// "Convolution2d:5". Later passes add to that: "Conv2D:0:5:RELU6",
// "folded-Pad:0:4-into-Conv2D:0:5".
std::vector<NamedOperator> OperatorsNamedIn(std::string_view layer);

}  // namespace opline::armnn
