#include "hooks/onnxruntime/describe.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "wire/onnx/schema.h"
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

Status Compare(const std::vector<Launch>& launches, std::span<const TraceSpan> spans,
               const Trace& trace, bool is_cut) {
  if (is_cut ? spans.size() > launches.size() : spans.size() != launches.size()) {
    return Error{"it saw " + std::to_string(launches.size()) + " steps where the profiler saw " +
                 std::to_string(spans.size())};
  }
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const TraceNode& node = trace.nodes[spans[i].node];
    if (node.index != launches[i].node_index)
      return Error{"it took '" + node.name + "' for another"};
    // The profiler's clock runs inside the wrapped function, so it can never show more. It is the
    // adjustable wall clock, hence the slack.
    const Nanos theirs(spans[i].end_ns - spans[i].begin_ns);
    if (theirs * 9 / 10 > launches[i].duration + std::chrono::microseconds(5)) {
      return Error{"it missed part of the time of '" + node.name + "'"};
    }
  }
  return {};
}

}  // namespace

Status AttachGraph(opline_id model, std::uint32_t role, std::string_view bytes) {
  OPLINE_LET(skeleton, onnx::Skeleton(bytes));
  opline_attach_graph(model, role, "onnx", skeleton.data(), skeleton.size());
  return {};
}

// Events are written as they end, so a run's steps come just before it. Runs that failed may come
// before the one that was noted.
Result<std::vector<TraceSpan>> MatchLaunches(const std::vector<Launch>& launches,
                                             const Trace& trace) {
  std::vector<TraceSpan> spans = trace.spans;
  std::sort(spans.begin(), spans.end(),
            [](const TraceSpan& a, const TraceSpan& b) { return a.file_order < b.file_order; });
  for (auto begin = spans.begin();;) {
    const auto end = std::find_if(
        begin, spans.end(), [](const TraceSpan& span) { return span.node == TraceSpan::kRun; });
    const bool is_cut = end == spans.end() && trace.events >= kProfilerEventLimit;
    const Status same = Compare(launches, {begin, end}, trace, is_cut);
    if (same) return std::vector(begin, end);
    if (spans.end() - end <= 1) return same.error();
    begin = end + 1;
  }
}

Status DescribeSteps(opline_id model, SessionSteps& steps, const std::vector<Launch>& launches,
                     const Trace& trace, bool may_chain) {
  OPLINE_LET(spans, MatchLaunches(launches, trace));
  std::unordered_map<const void*, bool> chained;
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const auto [entry, is_new] = chained.try_emplace(launches[i].step, true);
    if (is_new) Describe(model, steps.IdOf(launches[i].step), trace.nodes[spans[i].node]);
    // After the last step of a graph, the next to end is the one that it is nested in.
    if (i + 1 == spans.size() || spans[i + 1].depth < spans[i].depth) entry->second = false;
  }
  if (!may_chain || !RunsStepsBackToBack(trace)) return {};
  for (const auto& [step, is_chained] : chained) steps.SetChained(step, is_chained);
  return {};
}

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
