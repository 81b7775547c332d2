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
  for (const std::string& loss : LossesOf(trace)) opline_warn(model, loss.c_str());
  if (const auto warning = WarningOfKernelsWithoutSteps(trace))
    opline_warn(model, warning->c_str());
  const std::vector<TraceSpan>& spans = trace.spans;
  auto kernel = trace.kernels.begin();
  std::size_t reported = 0;
  for (std::size_t run = 0; run < spans.size() && reported < runs.size(); ++run) {
    if (spans[run].node != TraceSpan::kRun) continue;
    // The profiler counts from an origin of its own, on a clock that can be set.
    const std::int64_t shift = runs[reported].begin.count() - spans[run].begin_ns;
    std::vector<opline_timed_step> steps;
    for (std::size_t i = run + 1;
         i < spans.size() && spans[i].depth > spans[run].depth && spans[i].node != TraceSpan::kRun;
         ++i)
      steps.push_back({ids[spans[i].node], spans[i].begin_ns + shift, spans[i].end_ns + shift});
    std::vector<opline_timed_kernel> kernels;
    for (; kernel != trace.kernels.end() && kernel->run == run; ++kernel)
      kernels.push_back({kernel->step ? *kernel->step - run - 1 : SIZE_MAX,
                         opline_name(kernel->name.c_str()), opline_name(kQueuedKernelsDevice),
                         kernel->begin_ns + shift, kernel->end_ns + shift});
    const FinishedRun& finished = runs[reported++];
    opline_report_device_run(model, finished.phase, finished.flags, spans[run].begin_ns + shift,
                             spans[run].end_ns + shift, steps.data(), steps.size(), kernels.data(),
                             kernels.size());
  }
  return reported;
}

}  // namespace opline::onnxruntime
