#pragma once

#include <opline/opline.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"
#include "hooks/onnxruntime/dispatch_hook.h"
#include "wire/onnxruntime/trace.h"

// Tells the SDK what ONNX Runtime's own files know.
namespace opline::ort {

// Attaches the model without its weights.
Status AttachGraph(opline_id model, std::uint32_t role, std::string_view bytes);

// Gives the session's steps their types, backends and shapes, from the built-in profile of the run
// whose launches were noted. It fails if the two disagree.
Status DescribeSteps(WatchedSession& session, const Trace& trace);

struct FinishedRun {
  Nanos begin;  // By the monotonic clock, just before the call.
  std::uint32_t flags;
};

// Records runs that only the built-in profiler timed. Returns how many of them the trace held.
std::size_t ReportRuns(opline_id model, const Trace& trace, const std::vector<FinishedRun>& runs);

}  // namespace opline::ort
