#pragma once

#include <algorithm>
#include <vector>

#include "base/tensor_type.h"

namespace opline {

// For the inputs or outputs of two models: the one among `others` that has the same name or, if all
// are renamed, the same place. Null if there is none.
template <typename Named>
const Named* CounterpartOf(std::size_t position, const std::vector<Named>& own,
                           const std::vector<Named>& others) {
  const auto namesake = [&](const Named& one) {
    const auto found = std::ranges::find(others, one.name, &Named::name);
    return found == others.end() ? nullptr : &*found;
  };
  const bool are_renamed = own.size() == others.size() && std::ranges::none_of(own, namesake);
  return are_renamed ? &others[position] : namesake(own[position]);
}

// Whether two inputs of as many elements are cut up differently, as 1x256 and 16x16 are. Another
// order of the same axes is only a layout, and with another rank nothing can be said.
inline bool AreSplitDifferently(const Shape& a, const Shape& b) {
  return a.size() == b.size() && !std::ranges::is_permutation(a, b);
}

}  // namespace opline
