#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace opline::pt2 {

// The content of the archive's first file whose path is wanted, if there is one.
Result<std::optional<std::string>> ReadFromZip(
    std::string_view archive, const std::function<bool(std::string_view path)>& is_wanted);

}  // namespace opline::pt2
