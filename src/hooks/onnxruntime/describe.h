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

// The spans of the trace's run that the launches correspond to, one for one, or how they differ.
Result<std::vector<TraceSpan>> MatchLaunches(const std::vector<Launch>& launches,
                                             const Trace& trace);

// Gives the session's steps their types, backends and shapes, from a built-in profile that holds
// the run whose launches were noted. It fails if the two disagree. `may_chain` only between runs.
Status DescribeSteps(opline_id model, SessionSteps& steps, const std::vector<Launch>& launches,
                     const Trace& trace, bool may_chain);

// Until profiling ends, nothing says how many steps a run has. A Loop can make it more.
std::int64_t GuessEventsPerRun(std::string_view graph);

struct FinishedRun {
  Nanos begin;  // By the monotonic clock, just before the call.
  std::uint32_t flags;
};

// Records runs that only the built-in profiler timed. Returns how many of them the trace held.
std::size_t ReportRuns(opline_id model, const Trace& trace, const std::vector<FinishedRun>& runs);

}  // namespace opline::ort
