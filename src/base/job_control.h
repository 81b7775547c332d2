#pragma once

#include <csignal>

namespace opline {

// What Ctrl-Z would have done, for a process that keeps SIGTSTP blocked.
inline void StopUntilContinued() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  raise(SIGTSTP);
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace opline
