// See collector/witness.h. It is started with every signal blocked.
#include <unistd.h>

#include <array>
#include <csignal>

#include "collector/witness.h"

int main() {
  sigset_t all;
  sigfillset(&all);
  const timespec at_once{};
  std::array<opline::witness::Sighting, opline::witness::kMostSightings> seen{};
  for (char question = 0; read(STDIN_FILENO, &question, 1) == 1;) {
    std::size_t count = 0;
    for (siginfo_t info{}; count + 1 < seen.size() && sigtimedwait(&all, &info, &at_once) > 0;)
      seen[count++] = {info.si_signo, info.si_pid};
    seen[count++] = {};
    if (write(STDIN_FILENO, seen.data(), count * sizeof(seen[0])) < 0) return 1;
  }
  return 0;
}
