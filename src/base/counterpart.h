#pragma once

#include <algorithm>
#include <vector>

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

}  // namespace opline
