#define TRACY_ENABLE
#include <tracy/Tracy.hpp>

#include "peer.h"

const char* peer_name() { return "Tracy"; }

void peer_scopes(int count) {
  for (int i = 0; i < count; ++i) {
    ZoneScopedN("scope");
  }
}
