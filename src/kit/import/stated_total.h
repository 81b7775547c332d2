#pragma once

#include <algorithm>
#include <string>

#include "base/units.h"

namespace opline {

// Never more than the longest time, however many are added.
inline Nanos AddTimes(Nanos a, Nanos b) { return std::min(a + b, Nanos(kMaxTimeNs / 2)); }

// A table's rows, beside the total that the table itself states.
struct StatedTotal {
  bool RowsFallShort() const { return rows < stated - Tolerance(); }
  bool RowsExceed() const { return rows > stated + Tolerance(); }
  // "the rows add up to 350 µs, but the total is 750 µs"
  std::string Text() const;

  Nanos rows;
  Nanos stated;
  Nanos rounding;  // By so much the printed rows can be off, together.

 private:
  Nanos Tolerance() const { return rounding + stated / 200; }
};

}  // namespace opline
