#include "collector/signals.h"

#include <atomic>

namespace opline {
namespace {

std::atomic<int> g_count = 0;

}  // namespace

StopSignals::StopSignals() {
  g_count = 0;
  struct sigaction action {};
  action.sa_handler = [](int) { ++g_count; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    struct sigaction previous {};
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler == SIG_IGN) continue;
    previous_.emplace_back(signal, previous);
    sigaction(signal, &action, nullptr);
  }
}

StopSignals::~StopSignals() {
  for (const auto& [signal, previous] : previous_) sigaction(signal, &previous, nullptr);
}

int StopSignals::count() { return g_count; }

}  // namespace opline
