#pragma once

#include <unistd.h>

// Of two items, one takes all the time if the work is uneven. They sleep, so that a busy machine
// changes little.
inline void DoItem(int item, bool even) {
  if (even || item == 0) usleep(even ? 20'000 : 40'000);
}
