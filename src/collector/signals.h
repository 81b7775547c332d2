#pragma once

#include <csignal>
#include <vector>

namespace opline {

// While it lives, signals that ask us to stop are counted instead, so that the recording can be
// finished. Those that were ignored when we started, as under nohup, stay ignored.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  static int count();

 private:
  std::vector<std::pair<int, struct sigaction>> previous_;
};

}  // namespace opline
