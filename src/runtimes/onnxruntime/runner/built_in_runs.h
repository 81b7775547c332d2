#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "runtimes/onnxruntime/abi/trace/trace.h"

// Runs that ONNX Runtime's built-in profiler timed.
namespace opline::onnxruntime {

// Until profiling ends, nothing says how many steps a run has. A Loop can make it more.
std::int64_t GuessEventsPerRun(std::string_view graph);

struct FinishedRun {
  Nanos begin;  // By the monotonic clock, just before the call.
  std::uint32_t flags;
  opline_id phase = 0;
};

// Records them, and returns how many of them the trace held.
std::size_t ReportRuns(opline_id model, const Trace& trace, const std::vector<FinishedRun>& runs);

}  // namespace opline::onnxruntime
