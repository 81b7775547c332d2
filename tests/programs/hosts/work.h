#pragma once

#include <unistd.h>

#include <atomic>

// Of two items, one takes all the time if the work is uneven. They sleep, so each takes at least
// its time however busy the machine is.
inline void DoItem(int item, bool even) {
  if (even || item == 0) usleep(even ? 20'000 : 40'000);
}

// Returns once another thread has the other item, so that neither can take both.
inline void AwaitOtherItem() {
  static std::atomic<int> arrived = 0;
  const int pair = arrived++ / 2;
  while (arrived / 2 == pair) usleep(100);
}
