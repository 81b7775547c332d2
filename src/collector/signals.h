#pragma once

#include <sys/types.h>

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

  // Also passes on what another process sends. The terminal's signals reach the child by
  // themselves.
  static void ForwardTo(pid_t child);
  static int count();

 private:
  std::vector<std::pair<int, struct sigaction>> previous_;
};

}  // namespace opline
