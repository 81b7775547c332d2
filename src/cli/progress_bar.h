#pragma once

#include "base/units.h"
#include "driver/run_model.h"

namespace opline::cli {

// One line on standard error, if that is a terminal and the wait is long enough to notice.
class ProgressBar {
 public:
  ProgressBar();
  void Update(const RunProgress& progress);
  void Erase();

 private:
  bool enabled_;
  bool drawn_ = false;
  Nanos next_draw_;
};

}  // namespace opline::cli
