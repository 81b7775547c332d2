#pragma once

#include <memory>

#include "kit/hook/library.h"
#include "runtimes/openvino/hook/api.h"

// Before 2025.4 the CPU plug-in marks no node for ITT. But with PERF_COUNT on, it reads the clock
// before and after each, and those readings reach g_listener as nodes without a name.
namespace opline::openvino {

void FollowClockOf(const hook::Library& plugin);

// The program's settings for compile_model, with PERF_COUNT added unless it is among them. They
// refer to the program's own, which must outlive them.
std::shared_ptr<const void> WithCounters(const void* settings, const Api& api);

// The plug-in calls a node "not executed" if it took under a microsecond. While this is set, none
// does.
extern constinit thread_local bool g_rounds_up;

}  // namespace opline::openvino
