#pragma once

#include <string_view>

#include "base/strings.h"
#include "profile/details.h"

namespace opline {

// Takes " GWS[8,4096,1] LWS[4,4,1]" off the end of a kernel's name, as Arm's libraries write it.
inline WorkSize TakeWorkSize(std::string_view& name) {
  WorkSize size;
  for (auto [mark, extents] : {std::pair{" LWS[", &size.local}, {" GWS[", &size.global}}) {
    const std::size_t found = name.rfind(mark);
    if (found == std::string_view::npos || !name.ends_with(']')) continue;
    const std::vector<std::string_view> parts = Split(name.substr(found + 5), ",]");
    for (std::size_t axis = 0; axis < std::min(parts.size(), extents->size()); ++axis)
      (*extents)[axis] = ParseNumber<std::uint64_t>(parts[axis]).value_or(0);
    name = name.substr(0, found);
  }
  return size;
}

}  // namespace opline
