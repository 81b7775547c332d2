#include "runtimes/onnxruntime/runner/built_in_runs.h"

#include "models/onnx/bytes/schema.h"
#include "runtimes/onnxruntime/hook/describe.h"

namespace opline::onnxruntime {

std::int64_t GuessEventsPerRun(std::string_view graph) {
  std::int64_t events = 2;
  for (const std::string_view node : onnx::FindAll(graph, onnx::graph::kNode)) {
    ++events;
    for (const std::string_view attribute : onnx::FindAll(node, onnx::node::kAttribute)) {
      const std::string_view body = onnx::FindBytes(attribute, onnx::attribute::kGraph);
      if (!body.empty()) events += GuessEventsPerRun(body);
    }
  }
  return events;
}

std::size_t ReportRuns(opline_id model, const Trace& trace, const std::vector<FinishedRun>& runs) {
  std::vector<opline_id> ids;
  ids.reserve(trace.nodes.size());
  for (const TraceNode& node : trace.nodes)
    DescribeStep(model, ids.emplace_back(opline_new_id()), node);
  std::size_t reported = 0;
  for (auto run = trace.spans.begin(); run != trace.spans.end() && reported < runs.size(); ++run) {
    if (run->node != TraceSpan::kRun) continue;
    // The profiler counts from an origin of its own, on a clock that can be set.
    const std::int64_t shift = runs[reported].begin.count() - run->begin_ns;
    std::vector<opline_timed_step> steps;
    for (auto span = run + 1; span != trace.spans.end() && span->depth > run->depth; ++span) {
      if (span->node == TraceSpan::kRun) continue;
      steps.push_back({ids[span->node], span->begin_ns + shift, span->end_ns + shift});
    }
    opline_report_run(model, 0, runs[reported++].flags, run->begin_ns + shift, run->end_ns + shift,
                      steps.data(), steps.size());
  }
  return reported;
}

}  // namespace opline::onnxruntime
