#include "hooks/onnxruntime/describe.h"

#include <algorithm>
#include <unordered_set>

#include "wire/onnx/skeleton.h"

namespace opline::ort {
namespace {

std::vector<opline_tensor> Tensors(const std::vector<TensorType>& types) {
  std::vector<opline_tensor> tensors;
  tensors.reserve(types.size());
  for (const auto& [data_type, shape] : types) {
    tensors.push_back({.data_type = data_type.c_str(),
                       .shape = shape ? shape->data() : nullptr,
                       .rank = shape ? static_cast<std::int32_t>(shape->size()) : -1});
  }
  return tensors;
}

// Adds the step if `id` is 0.
opline_id Describe(opline_id model, opline_id id, const TraceNode& node) {
  const std::vector<opline_tensor> inputs = Tensors(node.inputs);
  const std::vector<opline_tensor> outputs = Tensors(node.outputs);
  opline_step_info info{.size = sizeof(info),
                        .name = node.name.c_str(),
                        .type = node.type.c_str(),
                        .backend = node.backend.c_str(),
                        .inputs = inputs.data(),
                        .input_count = inputs.size(),
                        .outputs = outputs.data(),
                        .output_count = outputs.size()};
  if (IsAsynchronous(node.backend)) info.flags |= OPLINE_STEP_LAUNCH_ONLY;
  if (WaitsForDevice(node)) info.flags |= OPLINE_STEP_WAITS;
  if (id == 0) return opline_add_step(model, &info);
  opline_update_step(model, id, &info);
  return id;
}

// With a device the executor waits between steps, and a beam search works between its subgraphs.
bool RunsStepsBackToBack(const Trace& trace) {
  return trace.events < kProfilerEventLimit &&
         std::all_of(trace.nodes.begin(), trace.nodes.end(), [](const TraceNode& node) {
           return node.backend == "CPU" && !node.type.ends_with("Search") &&
                  node.type != "Sampling";
         });
}

}  // namespace

Status AttachGraph(opline_id model, std::uint32_t role, std::string_view bytes) {
  OPLINE_LET(skeleton, onnx::Skeleton(bytes));
  opline_attach_graph(model, role, "onnx", skeleton.data(), skeleton.size());
  return {};
}

Status DescribeSteps(WatchedSession& session, const Trace& trace) {
  const std::vector<Launch> launches = std::exchange(session.launches, {});
  OPLINE_LET(spans, MatchLaunches(launches, trace));
  const bool may_chain = RunsStepsBackToBack(trace);
  std::unordered_set<const void*> described;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    StepTable::Entry& entry = session.steps.Visit(launches[i].step);
    if (described.insert(entry.step).second) {
      Describe(session.model, entry.id, trace.nodes[spans[i].node]);
      entry.chained = may_chain;
    }
    // After the last step of a graph, the next to end is the one that it is nested in.
    if (i + 1 == spans.size() || spans[i + 1].depth < spans[i].depth) entry.chained = false;
  }
  return {};
}

std::size_t ReportRuns(opline_id model, const Trace& trace, const std::vector<FinishedRun>& runs) {
  std::vector<opline_id> ids;
  ids.reserve(trace.nodes.size());
  for (const TraceNode& node : trace.nodes) ids.push_back(Describe(model, 0, node));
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

}  // namespace opline::ort
