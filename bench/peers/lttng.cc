#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "lttng_events.h"
#include "peer.h"

const char* peer_name() {
  return tracepoint_enabled(bench, begin) ? "LTTng-UST" : "LTTng-UST, OFF";
}

void peer_scopes(int count) {
  for (int i = 0; i < count; ++i) {
    tracepoint(bench, begin, i);
    tracepoint(bench, end, i);
  }
}
