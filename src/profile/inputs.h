#pragma once

#include <string>
#include <vector>

#include "base/tensor_type.h"

namespace opline {

// One of the tensors that a run was given.
struct Input {
  std::string name;
  TensorType type;
};

// In any order.
bool HaveSameShapes(const std::vector<Input>& a, const std::vector<Input>& b);
// Whether `given` has each extent that `pattern` knows.
bool FitsShapes(const std::vector<Input>& pattern, const std::vector<Input>& given);
// Makes unknown each extent in which `other` differs.
void KeepCommonShapes(std::vector<Input>& inputs, const std::vector<Input>& other);

}  // namespace opline
