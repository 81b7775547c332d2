#include "kit/import/stated_total.h"

#include <fmt/core.h>

#include "base/amounts.h"

namespace opline {

std::string StatedTotal::Text() const {
  return fmt::format("the rows add up to {}, but the total is {}",
                     DurationText(static_cast<double>(rows.count())),
                     DurationText(static_cast<double>(stated.count())));
}

}  // namespace opline
