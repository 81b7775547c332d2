#include "collector/signals.h"

#include <atomic>
#include <cerrno>

namespace opline {
namespace {

std::atomic<int> g_count = 0;
std::atomic<pid_t> g_child = 0;
std::atomic<int> g_early_signal = 0;  // One that came while the child was starting.

void OnSignal(int signal, siginfo_t* info, void* /*context*/) {
  // Past the limit on file size, the write fails and is reported.
  if (signal == SIGXFSZ) return;
  const int saved = errno;
  const pid_t child = g_child;
  ++g_count;
  if (child == 0) g_early_signal = signal;
  if (child > 0 && info->si_code <= 0 && info->si_pid != child) kill(child, signal);
  errno = saved;
}

}  // namespace

StopSignals::StopSignals() {
  g_count = 0;
  g_early_signal = 0;
  struct sigaction action {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGXFSZ}) {
    struct sigaction previous {};
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler == SIG_IGN) continue;
    previous_.emplace_back(signal, previous);
    sigaction(signal, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  g_child = 0;
  for (const auto& [signal, previous] : previous_) sigaction(signal, &previous, nullptr);
}

void StopSignals::ForwardTo(pid_t child) {
  g_child = child;
  const int early = g_early_signal.exchange(0);
  if (child > 0 && early != 0) kill(child, early);
}

int StopSignals::count() { return g_count; }

}  // namespace opline
