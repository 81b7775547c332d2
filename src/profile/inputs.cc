#include "profile/inputs.h"

#include <algorithm>

namespace opline {

bool HaveSameShapes(const std::vector<Input>& a, const std::vector<Input>& b) {
  return std::is_permutation(a.begin(), a.end(), b.begin(), b.end(),
                             [](const Input& x, const Input& y) {
                               return x.name == y.name && x.type.shape == y.type.shape;
                             });
}

bool FitsShapes(const std::vector<Input>& pattern, const std::vector<Input>& given) {
  std::vector<Input> common = pattern;
  KeepCommonShapes(common, given);
  return HaveSameShapes(common, pattern);
}

void KeepCommonShapes(std::vector<Input>& inputs, const std::vector<Input>& other) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto same_name = [&](const Input& one) { return one.name == inputs[i].name; };
    auto found = other.begin() + static_cast<std::ptrdiff_t>(std::min(i, other.size()));
    if (found == other.end() || !same_name(*found))
      found = std::find_if(other.begin(), other.end(), same_name);
    KeepCommon(inputs[i].type.shape, found == other.end() ? std::nullopt : found->type.shape);
  }
}

}  // namespace opline
