// LTTng reads this several times, each with other definitions of its macros.
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(OPLINE_BENCH_LTTNG_EVENTS_H_) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define OPLINE_BENCH_LTTNG_EVENTS_H_

#include <lttng/tracepoint.h>

TRACEPOINT_EVENT(bench, begin, TP_ARGS(int, id), TP_FIELDS(ctf_integer(int, id, id)))
TRACEPOINT_EVENT(bench, end, TP_ARGS(int, id), TP_FIELDS(ctf_integer(int, id, id)))

#endif

#include <lttng/tracepoint-event.h>
