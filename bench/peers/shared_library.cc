// Our own scope, from inside a shared library, where thread-local storage costs more.
#include <opline/opline.hpp>

#include "peer.h"

const char* peer_name() { return "scope in a .so"; }

void peer_scopes(int count) {
  for (int i = 0; i < count; ++i) {
    OPLINE_SCOPE("scope");
    asm volatile("" : : : "memory");
  }
}
